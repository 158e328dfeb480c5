"""SIGUSR1 at each stage. The work would take far longer than the tests wait."""

import io
import os
import signal
import subprocess
from pathlib import Path

import h5py
import pytest

from support import Result, command, grouped_matrix, market, refusal, run, save

ENDLESS = ["--solver", "adagrad", "--tol", 0, "--max-iter", 10**8]


def started(*arguments, ranks=1):
    return subprocess.Popen(
        command([*arguments, "-o", "out"], ranks), stderr=subprocess.PIPE, text=True
    )


def stops(job):
    job.send_signal(signal.SIGUSR1)
    try:
        return job.wait(60) == 1 and "stopped by a signal" in job.stderr.read()
    finally:
        job.kill()


def test_a_signal_while_mpi_starts_is_not_lost():
    def holds_it_back():
        status = Path(f"/proc/{job.pid}/status").read_text()
        return int(status.split("SigBlk:")[1].split()[0], 16) == 1 << (signal.SIGUSR1 - 1)

    with started("cluster", "planted:300", *ENDLESS) as job:
        while not holds_it_back():
            assert job.poll() is None
        assert stops(job)


@pytest.mark.parametrize(
    "arguments",
    [
        ["planted:500000", "-T", 40_000, "--measure", "tpdm", "--tail-fraction", 1e-3],
        ["planted:300000", "-T", 100, "--storage", "recompute"],
        ["planted:6000", "-T", 300, "--groups", 250, "--k", "cv"],
        ["planted:12000", "-T", 300, "--hierarchy", "--storage", "packed", "--min-separation", 0],
    ],
    ids=["loading", "a pass", "cross-validation", "hierarchy"],
)
def test_a_signal_stops_each_stage(arguments):
    with started("cluster", *arguments, ranks=2) as job:
        next(line for line in job.stderr if line.startswith("storage:"))
        with pytest.raises(subprocess.TimeoutExpired):
            job.wait(1.5)
        assert stops(job)
    assert not Path("out").exists()


def test_a_requeued_job_resumes_from_its_periodic_checkpoint():
    solve = ["factor", save("S.h5", S=grouped_matrix(300, 6)[0]), "--k", 6, *ENDLESS]
    with started(*solve, "--checkpoint-interval", 0.2) as job:
        while not Path("out/checkpoint.h5").exists():
            assert job.poll() is None
        job.kill()
    with h5py.File("out/checkpoint.h5") as file:
        limit = ["--max-iter", int(file["state"][1]) + 5]
    again = run(*solve, *limit, "-o", "out", env={"SLURM_RESTART_COUNT": "1"}, ranks=2)
    assert "resuming from" in again.stderr and "checkpoint.h5" not in os.listdir("out")
    whole = Result(*solve, *limit, out="whole")
    with h5py.File("out/result.h5") as file:
        assert (file["labels"][:] == whole["labels"]).all()


def test_a_solve_for_many_clusters_is_saved_within_an_iteration():
    returns = save("r.h5", returns=market([20] * 40, 0.04, 200)[0].to_numpy().T)
    solve = ["cluster", returns, "--k", 40, "--storage", "recompute", "--tol", 0, "--max-iter", 1]

    def steps_saved():
        if not Path("out/checkpoint.h5").exists():
            return 0
        with h5py.File(io.BytesIO(Path("out/checkpoint.h5").read_bytes())) as file:
            return file["descent/state"][0]

    with started(*solve, "--checkpoint-interval", 1e-3) as job:
        while steps_saved() == 0:
            assert job.poll() is None
        assert stops(job)
    assert 0 < steps_saved() < 200
    assert (Result(*solve, "--resume")["H"] == Result(*solve, out="whole")["H"]).all()


def test_a_folder_that_another_process_is_writing_is_refused():
    solve = ["factor", save("S.h5", S=grouped_matrix(300, 6)[0]), "--k", 6]
    with started(*solve, *ENDLESS) as job:
        next(line for line in job.stderr if line.startswith("storage:"))
        assert "another process is writing" in refusal(*solve, "-o", "out", ranks=2)
        job.kill()
    run(*solve, "-o", "out")


def test_a_signal_saves_the_solve_and_other_ranks_resume_it():
    solve = [
        "factor",
        save("S.h5", S=grouped_matrix(500, 6)[0]),
        "--k",
        6,
        "--solver",
        "adagrad",
        "--tol",
        0,
    ]
    with subprocess.Popen(
        command([*solve, "--max-iter", 10**8, "-o", "out"]), stderr=subprocess.PIPE, text=True
    ) as job:
        next(line for line in job.stderr if "adagrad: pass" in line)
        job.send_signal(signal.SIGUSR1)
        assert job.wait(60) == 1 and "--resume" in job.stderr.read()
    assert [path.name for path in Path("out").iterdir()] == ["checkpoint.h5"]
    with h5py.File("out/checkpoint.h5") as file:
        done = int(file["state"][1])
    assert "options" in refusal(*solve, "--seed", 5, "--resume", "-o", "out")
    resumed = Result(*solve, "--max-iter", done + 5, "--resume", ranks=3)
    assert resumed["iterations"] == done + 5 and "resuming" in resumed.stderr
    assert (resumed["labels"] == Result(*solve[:4], out="whole")["labels"]).all()
    assert not Path("out/checkpoint.h5").exists()
