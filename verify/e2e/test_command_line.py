"""Flags, decks, the environment and the choice of build."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from support import FORMS, Result, S, program, refusal, run, save


@pytest.mark.parametrize(
    "arguments, words",
    [
        ("factor S.h5 --k 0", "--k must be at least 1"),
        ("factor S.h5 --k -3", "--k must be at least 1"),
        ("factor S.h5 --k 61", "more than the number of instruments, 60"),
        ("factor S.h5:/other", "no dataset /other; it holds /S"),
        ("cluster S.h5", "no dataset /returns"),
        ("factor absent.h5", "absent.h5: No such file"),
        ("factor cut.h5", "truncated"),
        ("factor S.h5 -o S.h5/out", "cannot write to the folder S.h5/out"),
        ("factor S.h5 -o /proc", "cannot write to the folder /proc"),
        ("factor S.h5 --storage gram", "needs the series"),
        ("factor S.h5 --init S.h5:/S --k 3", "60 columns"),
        ("cluster planted:100 --storage gram", "exact only"),
        ("cluster planted:5000000 --storage rows", "needs 100 TB"),
        ("cluster planted:99999999999", "from 24 to 100000000"),
        ("cluster planted:many", "planted:N"),
        ("cluster planted:100 --tol nan", "--tol"),
        ("cluster planted:100 --measure kendall", "kendall"),
        ("cluster planted:100 --resource gpu", "a GPU was asked for"),
        ("cluster planted:100 --config absent.toml", "absent.toml"),
        ("matrix S.h5 -o S.h5", "is the input"),
        ("sort", "not a command"),
    ],
)
def test_bad_usage(arguments, words):
    save("S.h5", S=S)
    Path("cut.h5").write_bytes(Path("S.h5").read_bytes()[:9000])
    assert words in refusal(*arguments.split(), ranks=2, env={"CUDA_VISIBLE_DEVICES": ""})


def test_a_launcher_mismatch_is_an_error():
    assert "each is rank 0" in refusal(
        "info", env={"SLURM_STEP_NUM_TASKS": "4", "SLURM_PROCID": "0"}
    )


def test_decks_flags_and_environment_take_their_order():
    Path("deck.toml").write_text(
        'k = 3\nmeasure = "pearson"\ntail_index = 1\nresource = "gpu"\nwindow = 50\n'
    )
    common = ["cluster", FORMS / "clean.csv", "--config", "deck.toml"]
    hidden = {"CUDA_VISIBLE_DEVICES": ""}
    assert "GPU" in refusal(*common, env=hidden)
    run(*common, env={"SYMNMF_RESOURCE": "cpu"})
    run(*common, "--resource", "cpu", env={"SYMNMF_RESOURCE": "gpu", **hidden})
    result = Result(*common, "--resource", "cpu", "--k", 4)
    assert (result["k"], result["options"]["measure"], result["options"]["tail_index"]) == (
        4,
        "pearson",
        1,
    )
    assert "tail_index" in result["provenance"]["deck"]["text"]
    Path("deck.toml").write_text("mesure = 'pearson'\n")
    assert "unknown key 'mesure'" in refusal(*common)


def test_a_deck_may_come_through_a_pipe():
    line = [program(), "cluster", FORMS / "clean.csv", "--config", "/dev/stdin", "-o", "out"]
    assert "in 3 clusters" in subprocess.check_output(line, input="k = 3", text=True)


def test_the_cuda_build_is_started_only_where_it_finds_a_gpu():
    """With a script in place of the CUDA build. Without a GPU it hands back, as that build does."""
    shutil.copy(program(), "symnmf")
    Path("symnmf-cuda").write_text(
        '#!/bin/sh\n[ "$GPUS" = 1 ] || SYMNMF_GPU_OBSTACLE="driver too old" exec ./symnmf "$@"\n'
        'echo "CUDA build: $*"\n'
    )
    os.chmod("symnmf-cuda", 0o755)

    def output(gpus, *flags):
        env = {**os.environ, "GPUS": gpus}
        done = subprocess.run(["./symnmf", "info", *flags], env=env, text=True, capture_output=True)
        return done.stdout + done.stderr

    assert output("1") == "CUDA build: info\n"
    assert "resource: cpu (as asked)" in output("1", "--resource", "cpu")
    assert "resource: cpu (auto: the CUDA build cannot run: driver too old)" in output("0")
    assert "a GPU was asked for, but" in output("0", "--resource", "gpu")
    Path("symnmf-cuda").write_bytes(Path("/bin/true").read_bytes().replace(b"libc.so", b"libq.so"))
    assert "the CUDA build cannot run: libq.so.6 => not found" in output("1")


def test_help_and_version_are_printed_once():
    assert run("--version", ranks=2).stdout.count("symnmf") == 1
    assert "--tail-index" in run("cluster", "--help").stdout and "monitor" in run("--help").stdout
