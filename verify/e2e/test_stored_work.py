"""Files that an earlier release wrote, and stored work that has been damaged."""

import json
import shlex
import shutil
import signal
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest

import hard_markets
from support import FORMS, ROOT, Result, ari, command, load, on_1_and_3_ranks, refusal, run, save

PRICES = FORMS / "clean.csv"
MONITOR = ["monitor", PRICES, "--k", 4, "--window", 60, "--stride", 20]
STOPPED = shlex.split("cluster planted:1500 --groups 4 -T 200 --k 4 --solver adagrad --tol 1e-30")


@pytest.fixture(autouse=True)
def released(in_own_folder):
    shutil.copytree(ROOT / "verify/data/released/format-1", "old")
    shutil.copytree(ROOT / "verify/data/released/method-2", "newer")


@pytest.mark.parametrize(
    "folder", ["old/cluster", "old/hierarchy", "old/monitor", "newer/risk", "newer/nmf"]
)
def test_released_folders_are_reported(folder):
    run("report", folder)
    assert "data:image/png" in Path(f"{folder}/report.html").read_text()


@on_1_and_3_ranks
@pytest.mark.parametrize("folder", ["old/cluster", "old/hierarchy", "newer/cluster", "newer/risk"])
def test_released_runs_give_factors_and_starts(folder, ranks):
    labels = load(f"{folder}/result.h5", "labels")
    exposures = Result("regress", PRICES, "--factors", folder, ranks=ranks, out="exposures")
    assert list(exposures.table("labels.csv").cluster) == list(labels)
    assert (exposures["exposures"].argmax(1) == labels).all()
    assert (Result("assign", PRICES, "--to", folder, out="placed")["labels"] == labels).all()
    started = Result("cluster", PRICES, "--init", f"{folder}/result.h5:/H", ranks=ranks)
    assert (started["labels"] == labels).all()


@on_1_and_3_ranks
def test_released_matrices_and_returns_are_read_and_made_alike(ranks):
    assert Result("factor", "old/matrix.h5", ranks=ranks).finds_expected_groups()
    assert Result("cluster", "old/returns.h5", "--k", 4, ranks=ranks)["ari_vs_truth"] > 0.9
    run("matrix", PRICES, "-o", "S.h5", ranks=ranks)
    np.testing.assert_allclose(load("S.h5", "S"), load("old/matrix.h5", "S"), atol=1e-6)


@on_1_and_3_ranks
@pytest.mark.parametrize("folder", ["old/stopped", "newer/stopped"])
def test_a_released_checkpoint_resumes(folder, ranks):
    done = int(load(f"{folder}/checkpoint.h5", "state")[1])
    result = Result(*STOPPED, "--max-iter", done + 20, "--resume", out=folder, ranks=ranks)
    assert "resuming" in result.stderr and result["history/iterations"][0] == 1
    assert result["iterations"] == done + 20 and result["ari_vs_truth"] > 0.9


@on_1_and_3_ranks
def test_released_windows_are_brought_up_to_date(ranks):
    with h5py.File("old/monitor/windows/000002.h5", "a") as file:  # as another rule might label
        file["spearman/labels"][:] = np.arange(24) // 6
    resumed = Result(*MONITOR, "--resume", out="old/monitor", ranks=ranks)
    assert (resumed["windows_updated"], resumed["windows_computed"]) == (5, 3)
    assert Path("old/monitor/monitor/signals.csv").exists()
    fresh = Result(*MONITOR, "--measure", "spearman,tpdm", ranks=ranks)
    pd.testing.assert_frame_equal(resumed.table("signals.csv"), fresh.table("signals.csv"))
    assert ari(resumed["spearman/labels"][2], fresh["spearman/labels"][2]) == 1
    again = Result(*MONITOR, "--resume", out="old/monitor")
    assert (again["windows_updated"], again["windows_computed"]) == (0, 0)


def test_a_released_nmf_with_penalties_resumes():
    shutil.copytree(ROOT / "verify/data/released/method-3", "third")
    line = ["nmf", "old/matrix.h5", "--k", 3, "--l1", 0.01, "--l2", "0.1,0.2", "--resume"]
    result = Result(*line, "--tol", 0, "--max-iter", 3000, out="third/stopped_nmf")
    assert "resuming" in result.stderr
    assert (result["options"]["l1"], result["options"]["l2"]) == ("0.01", "0.1,0.2")


def test_a_released_nmf_resumes():
    line = ["nmf", "old/matrix.h5", "--k", 3, "--tol", 0, "--max-iter", 30_000, "--resume"]
    result = Result(*line, out="newer/stopped_nmf")
    whole = json.loads(Path("newer/nmf/summary.json").read_text())
    assert "resuming" in result.stderr and result["iterations"] == 30_000
    assert result["relative_error"] == pytest.approx(whole["relative_error"], rel=0.01)


@on_1_and_3_ranks
def test_released_windows_with_digests_stand(ranks):
    stored = load("newer/monitor/result.h5", "spearman/labels")
    resumed = Result(*MONITOR, "--resume", out="newer/monitor", ranks=ranks)
    assert (resumed["windows_updated"], resumed["windows_computed"]) == (0, 3)
    assert (resumed["spearman/labels"][:5] == stored).all()


def test_released_windows_of_other_options_are_left_alone():
    before = Path("old/monitor/windows/000000.h5").read_bytes()
    assert "options" in refusal(*MONITOR, "--seed", 1, "--resume", "-o", "old/monitor")
    assert Path("old/monitor/windows/000000.h5").read_bytes() == before


def test_a_signal_while_clusters_are_refined_loses_nothing():
    prices, groups = hard_markets.dominant(np.random.default_rng(0))
    solve = ["cluster", save("r.h5", returns=prices.pct_change().to_numpy()[1:].T), "--k", 8]
    with subprocess.Popen(command([*solve, "-o", "out"]), stderr=subprocess.PIPE, text=True) as job:
        next(line for line in job.stderr if "solving again" in line)
        job.send_signal(signal.SIGTERM)
        assert job.wait(60) == 1
    resumed = Result(*solve, "--resume", ranks=3)
    assert "resuming" in resumed.stderr and ari(groups, resumed["labels"]) == 1


def damaged_copies(path):
    """One flipped bit in each dataset, in HDF5's own records and in the checksum; then cut short."""
    whole, places = path.read_bytes(), [100, -1, -12]
    with h5py.File(path) as file:
        file.visititems(
            lambda _, item: places.append(item.id.get_offset()) if hasattr(item, "shape") else None
        )
    for place in filter(None, places):
        copy = bytearray(whole)
        copy[place] ^= 1
        yield copy
    yield whole[:-21]


def test_damage_anywhere_in_a_window_is_caught():
    labels = Result(*MONITOR)["losses/labels"]
    path = Path("out/windows/000003.h5")
    for number, copy in enumerate(damaged_copies(path)):
        path.write_bytes(copy)
        message = refusal(*MONITOR, "--resume", "-o", "out", ranks=3 if number == 5 else 1)
        assert "000003.h5 is damaged" in message
    path.unlink()
    np.testing.assert_array_equal(Result(*MONITOR, "--resume")["losses/labels"], labels)


def test_damage_anywhere_in_a_checkpoint_is_caught():
    solve = ["cluster", "planted:200", *STOPPED[2:], "--max-iter", 10**8, "-o", "out"]
    with subprocess.Popen(command(solve), stderr=subprocess.PIPE, text=True) as job:
        next(line for line in job.stderr if "adagrad: pass" in line)
        job.send_signal(signal.SIGUSR1)
    path = Path("out/checkpoint.h5")
    for number, copy in enumerate(damaged_copies(path)):
        path.write_bytes(copy)
        assert "is damaged" in refusal(*solve, "--resume", ranks=3 if number == 5 else 1)
