"""What only the GPU form has. SYMNMF names the program in build/device."""

import json
import platform
import subprocess
from pathlib import Path

import numpy as np
import pytest

from harness import ROOT, launcher, program
from rectangles import counts, product, ring, stored
from support import FORMS, PEARSON, Result, ari, csv, load, market, prices_of, refusal, run

FOLDER = Path(program()).parent
CALLS_IN_TRIALS = 10  # of NCCL, before the work starts
# ThreadSanitizer cannot cope with widely random addresses, nor with UCX's hooks on memory.
WATCHED = ["setarch", platform.machine(), "-R", "env", "UCX_MEM_EVENTS=no"]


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
        ("unaligned-tile", "cublasLtMatmul: C is not aligned"),
        ("unaligned-columns", "is not aligned"),
        ("uneven-depth", "depth"),
        ("short-starts", "the starts do not rise"),
        ("other-thread", "opens a context on a second GPU"),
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
        ("CUBLAS_FAILS", 40, "a simulated failure"),
    ],
)
def test_a_library_that_stalls_or_fails_ends_in_an_error(fault, call, symptom):
    env = {
        f"SYMNMF_SIMULATED_{fault}": str(CALLS_IN_TRIALS + call),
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
        (True, ["--loss", "tweedie", "--restarts", 2]),
        (True, ["--loss", "gamma", "--mask", "zeros"]),
        (True, ["--loss", "nb"]),
        (False, ["--loss", "gp"]),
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


def test_a_backtest_with_a_link_agrees_with_a_cpu():
    returns = market([12] * 3, days=280)[0]
    prices = prices_of(returns.assign(TWIN=returns.S0 + returns.S20[::-1].to_numpy() / 10))
    prices.iloc[:100, -1] = np.nan
    Path("book.csv").write_text("S0,1\nTWIN,-1\n")
    options = ["risk", csv(prices), "--k", 3, "--portfolio", "book.csv", "--backtest"]
    cpu, gpu = Result(*options, "--resource", "cpu", out="cpu"), Result(*options, ranks=2)
    assert gpu["links"] == cpu["links"] == 1
    for figure in ("volatility", "value_at_risk"):
        assert gpu["portfolio"][figure] == pytest.approx(cpu["portfolio"][figure], rel=0.01)
    assert np.allclose(gpu.table("backtest.csv").bias, cpu.table("backtest.csv").bias, rtol=0.01)


def test_a_monitor_and_its_event_agree_with_a_cpu():
    returns = market([8] * 6, 0.4, days=400)[0]
    returns.iloc[352:400:4, :16] -= 0.05
    options = ["monitor", csv(prices_of(returns)), "--k", 6, "--window", 200, "--stride", 100]
    options += ["--false-alarm-rate", 0.05]
    cpu, gpu = Result(*options, "--resource", "cpu", out="cpu"), Result(*options, ranks=3)
    assert ari(gpu["losses/latest_labels"], cpu["losses/latest_labels"]) > 0.9
    assert gpu["latest"] == cpu["latest"] and "co-crash" in gpu["latest"]["alarms"]


def test_a_recomputed_pass_writes_a_tile_once_and_reads_it_twice():
    done = start(1, FOLDER / "library_cases", "passes")
    lines = [line.split() for line in done.stdout.splitlines()]
    assert [line[0] for line in lines] == ["positive", "absolute"], done.stderr
    for transform, first, second in lines:
        assert 6 <= float(second) <= 8
        # The first also reads each tile for ‖S‖², which the absolute value has from Z.
        extra = 0 if transform == "absolute" else 2
        assert float(first) - float(second) == pytest.approx(extra, abs=0.2)


def test_auto_packs_a_series_and_leaves_fp32_to_those_who_ask():
    def choice(*options):
        return json.loads(run("plan", "-n", 20000, "--json", *options).stdout)["choice"]

    assert choice() == "packed"
    assert choice("--precision", "fp32") == choice("--stored") == "rows"


def test_nmf_iterations_neither_wait_nor_copy():
    path = stored(counts(230, 60), True)
    few, many = (
        Result("nmf", path, "--k", 3, "--l21", 1, "--tol", 0, "--max-iter", count)["traffic"][
            "solve"
        ]
        for count in (64, 512)
    )
    # The host looks four times as the count of iterations doubles, with two copies each.
    assert many["blocking_copies"] - few["blocking_copies"] == 3 * 4 * 2
    assert all(many[key] == few[key] for key in ("queued_copies", "fences", "allocations"))


def test_two_communicators_on_a_node_take_different_devices_from_any_thread():
    done = start(4, FOLDER / "library_cases", "halves")
    assert sorted(done.stdout.splitlines()) == ["0 4", "1 4", "2 4", "3 4"], done.stderr
    assert done.returncode == 0, done.stderr


def test_a_device_older_than_the_build_is_refused_or_passed_over(monkeypatch):
    monkeypatch.setenv("SYMNMF_SIMULATED_CAPABILITY", "80")
    cause = "has compute capability 8.0, and this build's Kokkos needs 9.0"
    assert cause in refusal("cluster", "planted:100")
    assert cause in Result("cluster", "planted:300", "--resource", "auto").stderr
    direct = start(1, FOLDER / "symnmf-cuda", "info")
    assert direct.returncode == 2 and cause in direct.stderr


def test_a_small_device_gets_a_storage_that_fits_or_a_clear_error(monkeypatch):
    monkeypatch.setenv("SYMNMF_SIMULATED_MEGABYTES", "100")
    assert "cannot start on GPU 0: out of memory" in refusal("cluster", "planted:100")
    monkeypatch.setenv("SYMNMF_SIMULATED_MEGABYTES", "300")
    line = ["cluster", "planted:9000", "-T", 100, "--groups", 3, "--k", 3]
    assert "--storage packed would fit" in refusal(*line, "--storage", "rows")
    assert Result(*line)["ari_vs_truth"] > 0.9
    assert "out of GPU memory: 'more' needs" in start(1, FOLDER / "library_cases", "memory").stdout


@pytest.mark.parametrize(
    ("gpus", "config", "printed", "said"),
    [
        (0, "", ["build"], "no NVIDIA GPU"),
        (0, "#define KOKKOS_ENABLE_CUDA", ["cuda"], "no NVIDIA GPU"),
        (2, "#define KOKKOS_ENABLE_OPENMP", ["build"], "no Kokkos built with CUDA"),
        (2, "#define KOKKOS_ENABLE_CUDA", ["cuda", "2"], ""),
    ],
)
def test_make_run_finds_gpus_or_says_what_is_missing(gpus, config, printed, said, monkeypatch):
    Path("KokkosCore_config.h").write_text(config + "\n")
    Path("nvidia-smi").write_text("#!/bin/sh\n" + "echo GPU 0: a stand-in\n" * gpus)
    Path("nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", str(Path.cwd()), prepend=":")
    done = subprocess.run([ROOT / "run/find_gpus.sh", "."], capture_output=True, text=True)
    assert done.stdout.split() == printed
    assert said in done.stderr and done.stderr.count("\n") == bool(said)
