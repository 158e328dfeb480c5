"""A run replaces only what a run wrote, and never loses stored work."""

import fcntl
import json
import resource
import shutil
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest

from support import (
    FORMS,
    ROOT,
    Result,
    clean_prices,
    command,
    csv,
    load,
    on_1_and_3_ranks,
    refusal,
    run,
)

CLEAN_FILE = FORMS / "clean.csv"
WATCH = ["--k", 4, "--window", 60, "--stride", 10]
ENDLESS = [
    "cluster",
    "planted:200",
    "--groups",
    "4",
    "-T",
    "200",
    "--k",
    "4",
    "--solver",
    "adagrad",
    "--tol",
    "1e-30",
]
COMMANDS = {
    "cluster": ["cluster", CLEAN_FILE, "--resamples", 3],
    "hierarchy": ["cluster", CLEAN_FILE, "--hierarchy"],
    "risk": ["risk", CLEAN_FILE],
    "pca": ["pca", CLEAN_FILE, "--k", 2],
    "regress": ["regress", CLEAN_FILE, "--factors", CLEAN_FILE],
    "svd": ["svd", CLEAN_FILE, "--k", 2],
    "monitor": ["monitor", CLEAN_FILE, *WATCH],
}


def contents(folder="out", pattern="*"):
    paths = (path for path in Path(folder).rglob(pattern) if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in paths}


def leave(*names):
    for name in names:
        Path("out", name).parent.mkdir(parents=True, exist_ok=True)
        Path("out", name).write_text(f"my own {name}\n")
    return {name: Path("out", name).read_bytes() for name in names}


def stopped(*options, ranks=1):
    line = command([*ENDLESS, "--max-iter", 10**8, *options, "-o", "out"], ranks)
    with subprocess.Popen(line, stderr=subprocess.PIPE, text=True) as job:
        next(text for text in job.stderr if "adagrad: pass" in text)
        job.send_signal(signal.SIGUSR1)
        job.communicate()
    return Path("out/checkpoint.h5").read_bytes()


@pytest.mark.parametrize("name", COMMANDS)
def test_a_summary_lists_its_files_and_each_is_guarded_before_any_work(name):
    listed = Result(*COMMANDS[name])["files"]
    assert sorted(listed) == sorted(contents())
    shutil.rmtree("out")
    mine = leave(*(file for file in listed if "/" not in file))
    stderr = run(*COMMANDS[name], "-o", "out", status=2).stderr
    assert "read " not in stderr and contents() == mine
    shown = stderr.split("holds ")[1]
    assert sum(file in shown for file in mine) >= min(len(mine), 8)


@on_1_and_3_ranks
def test_files_under_the_names_of_other_commands_stay(ranks):
    mine = leave("events.csv", "tree.csv", "report.html", "figures/a.png", "windows/notes.txt")
    for name in ("cluster", "cluster", "pca"):
        Result(*COMMANDS[name], ranks=ranks)
    assert mine.items() <= contents().items()


def test_a_report_replaces_only_a_report():
    Result("cluster", CLEAN_FILE)
    mine = leave("figures/spectrum.png")
    assert "spectrum.png is no part of a report" in refusal("report", "out")
    assert mine.items() <= contents().items() and not Path("out/report.html").exists()


@pytest.mark.parametrize("folder", ["format-1/cluster", "method-2/cluster", "method-2/risk"])
def test_a_released_folder_is_known_by_its_summary(folder):
    shutil.copytree(ROOT / "verify/data/released" / folder, "out")
    theirs, mine = contents(), leave("tree.csv", "risk_by_cluster.csv", "bad_prints.txt")
    Result(*COMMANDS["svd"])
    assert contents(Path("out", Path(folder).name)) == theirs and mine.items() <= contents().items()


def test_an_array_replaces_only_an_array():
    shutil.copy(FORMS / "returns.h5", "mine.h5")
    assert "mine.h5 exists" in refusal("matrix", CLEAN_FILE, "-o", "mine.h5", ranks=3)
    assert Path("mine.h5").read_bytes() == (FORMS / "returns.h5").read_bytes()
    run("generate", "-n", 50, "-o", "ours.h5")
    run("matrix", CLEAN_FILE, "-o", "ours.h5")


def test_a_run_killed_between_its_renames_does_not_block_the_next():
    Result("cluster", CLEAN_FILE)
    for name in ("members.csv", "summary.json"):
        Path("out", name).rename(f"out/.{name}.77.partial")
    assert sorted(Result("cluster", CLEAN_FILE)["files"]) == sorted(contents())


@on_1_and_3_ranks
def test_a_checkpoint_outlives_other_runs(ranks):
    first = stopped()
    Result("cluster", CLEAN_FILE, ranks=ranks)
    Result(*ENDLESS, "--max-iter", 5, ranks=ranks)
    assert Path("out/checkpoint.h5").read_bytes() == first
    assert stopped("--seed", 1) != first == Path("out/stopped/checkpoint.h5").read_bytes()
    resumed = Result(*ENDLESS, "--max-iter", 5, "--resume", out="out/stopped", ranks=ranks)
    assert "resuming" in resumed.stderr and not Path("out/stopped/checkpoint.h5").exists()


@on_1_and_3_ranks
def test_without_resume_a_history_moves_aside_whole(ranks):
    Result("monitor", csv(clean_prices().iloc[:150]), *WATCH)
    before = contents()
    again = Result("monitor", csv(clean_prices().iloc[100:]), *WATCH, ranks=ranks)
    assert "out/monitor" in again["warnings"][0] and contents("out/monitor") == before
    assert (
        Result("monitor", CLEAN_FILE, *WATCH, "--resume", out="out/monitor")["windows_computed"]
        == 6
    )


@on_1_and_3_ranks
@pytest.mark.parametrize(
    "gone, first_day, made_again", [([0], 80, 0), ([0, 4], 0, 2), ([1, 7], 40, 1)]
)
def test_a_removed_window_costs_no_other(gone, first_day, made_again, ranks):
    whole = Result("monitor", CLEAN_FILE, *WATCH, "--loadings", out="whole")
    Result("monitor", csv(clean_prices().iloc[:150]), *WATCH, "--loadings")
    for number in gone:
        Path(f"out/windows/{number:06}.h5").unlink()
    before = contents("out/windows")
    line = ["monitor", csv(clean_prices().iloc[first_day:]), *WATCH, "--loadings", "--resume"]
    resumed = Result(*line, ranks=ranks)
    assert before.items() <= contents("out/windows").items()
    assert resumed["windows_computed"] == 6 + made_again
    kept = np.isin(whole["window_end"], resumed["window_end"])
    assert kept.sum() == 15 - len(gone) + made_again == resumed["windows"]
    np.testing.assert_array_equal(resumed["spearman/labels"], whole["spearman/labels"][kept])
    assert Result(*line)["windows_computed"] == 0


@pytest.mark.parametrize("seed", range(2))
def test_no_sequence_of_runs_and_kills_loses_a_byte(seed):
    rng = np.random.default_rng(seed)
    mine = leave("notes.txt", "figures/mine.png", "windows/readme", "cluster/mine.csv")
    names = ["exposures.csv", "tree.csv", "components.csv", "events.csv", "report.html"]
    windows, finished = set(), 0
    for step in range(30):
        if step % 6 == 5 and not Path("out", name := rng.choice(names)).exists():
            mine |= leave(name)
        days = clean_prices().iloc[rng.choice([0, 30, 70]) : rng.choice([150, 180, 201])]
        line = ["monitor", csv(days), *WATCH, *["--resume"] * int(rng.random() < 0.7)]
        if rng.random() < 0.5:
            line = COMMANDS[rng.choice(list(COMMANDS))]
        with subprocess.Popen(command([*line, "-o", "out"]), stderr=subprocess.PIPE) as job:
            if rng.random() < 0.4:
                job.stderr.readline()
                time.sleep(rng.uniform(0, 0.06))
                job.send_signal(rng.choice([signal.SIGKILL, signal.SIGTERM]))
            said = job.communicate()[1].decode()
        assert "another process" not in said
        if "no earlier run wrote" in said:
            assert any(name in said for name in mine), said
        now = contents()
        assert mine.items() <= now.items(), (step, line)
        assert windows <= set(now.values()), (step, line)
        windows |= set(contents(pattern="[0-9]*.h5").values())
        if job.returncode == 0:
            finished += 1
            assert set(json.loads(now["summary.json"])["files"]) <= set(now)
    assert finished >= 5 and windows


def test_a_run_leaves_no_figure_or_partial_file_of_an_earlier_one():
    Result("cluster", CLEAN_FILE)
    run("report", "out")
    mine = leave("figures/mine.png", "notes.partial")
    leave(".tree.csv.77.partial", ".writing.77.partial")
    assert sorted([*Result("cluster", CLEAN_FILE)["files"], *mine]) == sorted(contents())


def test_the_partial_file_of_a_living_run_is_left_alone():
    theirs = Path(".S.h5.77.partial")
    theirs.touch()
    with Path(".writing.77.partial").open("w") as marker:
        fcntl.flock(marker, fcntl.LOCK_EX)
        run("matrix", CLEAN_FILE, "-o", "S.h5")
        assert theirs.exists()
    run("matrix", CLEAN_FILE, "-o", "S.h5")
    assert [path.name for path in Path().iterdir()] == ["S.h5"]


def test_a_killed_writer_leaves_no_file_under_its_final_name():
    with subprocess.Popen(
        command(["matrix", "planted:8000", "-o", "S.h5"]), stderr=subprocess.DEVNULL
    ) as job:
        while not list(Path().glob(".S.h5*")) and job.poll() is None:
            time.sleep(0.005)
        job.kill()
    assert job.returncode == -signal.SIGKILL and not Path("S.h5").exists()


def test_results_replace_no_input_and_clear_what_a_kill_left():
    Path("out").mkdir()
    Path("out/.result.h5.123.partial").touch()
    common = ["cluster", "planted:50", "--groups", 2, "-o", "out"]
    run(*common)
    assert not list(Path("out").glob(".*"))
    assert "would be replaced" in refusal(*common, "--truth", "out/labels.csv")


@pytest.mark.parametrize(
    "arguments",
    [
        "cluster d/result.h5 -o d",
        "cluster d/result.h5:returns -o ./d/../d",
        "cluster link.h5 -o d",
        "pca link.h5:/returns --k 2 -o d",
        "monitor d -o d",
        "cluster planted:60 --groups 2 --truth d/result.h5:/labels -o d",
        "regress planted:60 --factors link.h5 -o d",
        "matrix d/result.h5:returns -o d/result.h5",
        "matrix link.h5 -o d/result.h5",
    ],
)
def test_an_input_is_never_replaced_under_any_name(arguments):
    run("generate", "-n", 60, "--groups", 2, "-o", "d/result.h5")
    Path("link.h5").symlink_to("d/result.h5")
    before = Path("d/result.h5").read_bytes()
    assert "would be replaced" in refusal(*arguments.split(), ranks=2)
    assert Path("d/result.h5").read_bytes() == before


@pytest.mark.parametrize("megabytes", [5, 11])  # result.h5 takes 9 MB, and loadings.csv more
def test_a_full_disk_leaves_the_earlier_result(megabytes):
    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (megabytes * 10**6,) * 2)

    Result("cluster", FORMS / "clean.csv", "--k", 4)
    before = {path.name: path.read_bytes() for path in Path("out").iterdir()}
    large = ["cluster", "planted:70000", "-T", 300, "--measure", "tpdm", "--k", 24, "-o", "out"]
    assert "cannot write" in refusal(*large, preexec_fn=limit_files)
    assert {path.name: path.read_bytes() for path in Path("out").iterdir()} == before


def test_another_command_s_results_are_kept():
    first = Result("cluster", FORMS / "clean.csv", "--k", 4)
    assert "out/cluster" in Result("pca", FORMS / "clean.csv", "--k", 2, ranks=2).stderr
    assert (load("out/cluster/result.h5", "labels") == first["labels"]).all()
    assert Path("out/cluster/labels.csv").exists() and not Path("out/labels.csv").exists()
    run("cluster", FORMS / "clean.csv", "--k", 3, "-o", "out")
    run("pca", FORMS / "clean.csv", "--k", 2, "-o", "out")
    assert {path.name for path in Path("out").glob("*/") if path.is_dir()} == {
        "cluster",
        "cluster-2",
        "pca",
    }
