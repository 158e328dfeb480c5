"""What only the GPU form has. SYMNMF names the program in build/device."""

import platform
import subprocess
from pathlib import Path

import numpy as np
import pytest

from harness import launcher, program
from support import FORMS, PEARSON, Result, ari, load, refusal, run
from test_nmf import counts, product, ring, stored

FOLDER = Path(program()).parent
# ThreadSanitizer cannot cope with widely random addresses, nor with UCX's hooks on memory.
WATCHED = ["setarch", platform.machine(), "-R", "env", "UCX_MEM_EVENTS=no"]


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SYMNMF_RESOURCE", "gpu")
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)


def start(ranks, *words):
    return subprocess.run(
        [*launcher(ranks), *map(str, words)], capture_output=True, text=True, timeout=600
    )


@pytest.mark.parametrize("ranks", [1, 3])
def test_the_unit_tests_pass(ranks):
    done = start(ranks, FOLDER / "symnmf_tests", "--gtest_brief=1")
    assert done.returncode == 0 and "NCCL" in done.stdout, done.stdout + done.stderr


def test_wide_teams_do_not_race_in_the_kernels_tests(monkeypatch):
    monkeypatch.setenv("SYMNMF_SIMULATED_THREADS", "3")
    suites = "Entrywise Reductions Updates Assignment Checksum Kernel Stale Markets Exclusions"
    suites += " Planted Tiles KMeans Measures RandomShapes Halves"
    chosen = "--gtest_filter=" + ":".join(f"*{name}*" for name in suites.split())
    done = start(1, *WATCHED, FOLDER / "symnmf_race_tests", "--gtest_brief=1", chosen)
    assert done.returncode == 0 and "PASSED" in done.stdout, done.stdout + done.stderr


def test_wide_teams_do_not_race_on_prices_with_gaps(monkeypatch):
    monkeypatch.setenv("SYMNMF_SIMULATED_THREADS", "3")
    prices = FORMS / "listings_and_gaps.csv"
    done = start(2, *WATCHED, FOLDER / "symnmf_race", "cluster", prices, "--k", 4, "-o", "out")
    assert done.returncode == 0 and "in 4 clusters" in done.stdout, done.stdout + done.stderr


@pytest.mark.parametrize(
    ("fault", "symptom"),
    [
        ("none", ""),
        ("host-read", "host code touched device memory"),
        ("dropped-fence", "a wrong answer"),
        ("unequal-counts", "the ranks differ in their calls or counts"),
        ("host-pointer", "holds a pointer to host memory"),
        ("unset-memory", "a wrong answer"),
        ("unaligned-halves", "is not aligned"),
        ("dropped-barrier", "ThreadSanitizer: data race"),
    ],
)
def test_a_planted_fault_is_caught(fault, symptom, monkeypatch):
    monkeypatch.setenv("SYMNMF_SIMULATED_THREADS", "3")
    done = start(2, *WATCHED, FOLDER / "planted_faults", fault)
    assert (done.returncode == 0) == (fault == "none") and symptom in done.stderr, done.stderr


@pytest.mark.parametrize(
    ("fault", "call", "symptom"),
    [
        ("NCCL_STALLS", 1, "no answer in 1 s"),
        ("NCCL_STALLS", 3, "no answer in 1 s"),  # an exchange beside the tiles
        ("NCCL_STALLS", 9, "no answer in 1 s"),
        ("NCCL_FAILS", 6, "a simulated network fault"),
        ("CUBLAS_FAILS", 40, "cublasGemmEx"),
    ],
)
def test_a_library_that_stalls_or_fails_ends_in_an_error(fault, call, symptom):
    env = {
        f"SYMNMF_SIMULATED_{fault}": str(call),
        "SYMNMF_NCCL_TIMEOUT": "1" if "STALLS" in fault else "60",
    }
    solve = ["cluster", "planted:600", "--storage", "recompute", *PEARSON, "-o", "out"]
    assert symptom in run(*solve, ranks=2, status=1, env=env).stderr
    assert not Path("out/labels.csv").exists()


def test_a_solve_makes_few_blocking_copies_and_collectives():
    result = Result("cluster", "planted:4000", *PEARSON, ranks=2)
    assert result["k"] == 24 and result["ari_vs_truth"] > 0.97
    solve = result["traffic"]["solve"]
    assert 0 < solve["blocking_copies"] <= 100 and 0 < solve["collectives"] <= 100


@pytest.mark.parametrize(
    "options",
    [
        ["--storage", "rows"],
        ["--storage", "packed"],
        ["--storage", "recompute"],
        ["--storage", "stream"],
        ["--measure", "tpdm"],
        ["--storage", "packed", "--solver", "svrg", "--phi", 0.2],
        ["--skip-diagonal"],  # the model steps stay sharded, as they do when n is large
        ["--engine", "team", "--storage", "packed"],
        ["--precision", "tf32"],
        ["--storage", "sampled", "--landmarks", 100],
    ],
    ids=lambda options: " ".join(map(str, options)),
)
def test_three_devices_give_the_labels_of_a_cpu(options):
    run("generate", "-n", 401, "-T", 1003, "--groups", 5, "-o", "returns.h5")
    cpu = Result("cluster", "returns.h5", *options, "--resource", "cpu", out="cpu")
    gpu = Result("cluster", "returns.h5", *options, ranks=3)
    assert (cpu["provenance"]["resource"], gpu["provenance"]["resource"]) == ("cpu", "gpu")
    assert gpu["k"] == 5 and ari(cpu["labels"], gpu["labels"]) > 0.99
    assert gpu["relative_error"] == pytest.approx(cpu["relative_error"], rel=0.02, abs=1e-5)


@pytest.mark.parametrize("form", ["newest_first_us_dates.csv", "listings_and_gaps.csv"])
def test_prices_become_the_same_returns(form):
    options = ["pca", FORMS / form, "--k", 3, "--splits", "mask", "--horizon", 1 + ("gaps" in form)]
    cpu = Result(*options, "--resource", "cpu", out="cpu")
    gpu = Result(*options, ranks=2)
    assert np.allclose(gpu["components"], cpu["components"], atol=1e-4)


@pytest.mark.parametrize(
    ("sparse", "options"),
    [
        (False, ["--l21", 1, "--angular", 5, "--graph", "ring.npy"]),
        (True, ["--storage", "stream"]),
        (True, ["--loss", "kl", "--mask", "zeros"]),
        (False, ["--loss", "huber"]),
        (True, ["--hierarchy"]),
    ],
)
def test_rectangular_factors_agree_with_a_cpu(sparse, options):
    np.save("ring.npy", ring(230))
    line = [
        "nmf",
        stored(counts(230, 60), sparse),
        "--k",
        3,
        "--tol",
        0,
        "--max-iter",
        15,
        *options,
    ]
    cpu, gpu = Result(*line, "--resource", "cpu", out="cpu"), Result(*line, ranks=3)
    assert gpu["provenance"]["resource"] == "gpu"
    np.testing.assert_allclose(product(gpu), product(cpu), atol=0.02, rtol=0.01)


def test_wide_teams_do_not_race_on_sparse_products(monkeypatch):
    monkeypatch.setenv("SYMNMF_SIMULATED_THREADS", "3")
    a = counts()
    line = ["svd", stored(a, True), "--k", 3, "--center", "-o", "out"]
    done = start(2, *WATCHED, FOLDER / "symnmf_race", *line)
    assert done.returncode == 0, done.stderr
    expected = np.linalg.svd(a - a.mean(0))[1][:3]
    np.testing.assert_allclose(load("out/result.h5", "singular_values"), expected, rtol=1e-5)


def test_ranks_that_share_a_device_stage_through_mpi(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0")
    result = Result("cluster", FORMS / "clean.csv", "--k", 4, "--storage", "packed", ranks=3)
    assert "staged" in result["provenance"]["collectives"] and result.finds_expected_groups()


def test_a_deck_from_a_pipe_survives_the_hand_over():
    line = [program(), "cluster", FORMS / "clean.csv", "--config", "/dev/stdin", "-o", "out"]
    assert "in 3 clusters" in subprocess.check_output(line, input="k = 3", text=True)


def test_a_node_with_no_device_is_refused_or_said(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert "no usable GPU" in refusal("cluster", "planted:100")
    assert "resource: cpu (auto" in Result("cluster", "planted:300", "--resource", "auto").stderr


@pytest.mark.parametrize("transform", ["positive", "neighbours"])
def test_risk_confidence_and_placing_agree_with_a_cpu(transform):
    prices = FORMS / "listings_and_gaps.csv"
    options = [
        "risk",
        prices,
        "--k",
        4,
        "--transform",
        transform,
        "--neighbours",
        2,
        "--resamples",
        3,
    ]
    options += ["--truth", FORMS / "expected_groups.csv"]
    cpu = Result(*options, "--resource", "cpu", out="cpu")
    gpu = Result(*options, ranks=3)
    assert gpu.finds_expected_groups() and gpu["confident"] == cpu["confident"]
    assert np.allclose(gpu["specific_variance"], cpu["specific_variance"], rtol=0.02)
    assert gpu["held_out"]["sectors"] == pytest.approx(cpu["held_out"]["sectors"], abs=1e-3)
    assert Result("assign", prices, "--to", "cpu", ranks=3).finds_expected_groups()
