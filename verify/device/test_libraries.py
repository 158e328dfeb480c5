"""A CUDA library that refuses a call, or gives a wrong result, is replaced, and the run says so."""

import numpy as np
import pytest

from rectangles import counts, product, stored
from support import PEARSON, Result, ari, run

CLUSTER = ["cluster", "planted:300", "-T", 400, "--groups", 4]
TILES = [*CLUSTER, "--storage", "recompute", *PEARSON]
TALL = ["cluster", "planted:12000", "-T", 400, "--groups", 4, "--measure", "tpdm"]
GRAPH = [*CLUSTER, "--transform", "neighbours", "--k", 4]
# The routine that goes bad, the path that the note names, and a run that takes that path.
ROUTINES = [
    ("cublasGemmEx", "cuBLAS FP16 product", TILES),
    ("cublasLtMatmul", "cuBLASLt FP16 tile", TILES),
    ("cublasSgemmStridedBatched", "cuBLAS batched product", TALL),
    ("cub::", "CUB segmented sort", CLUSTER),
    ("ncclAllReduce", "NCCL", CLUSTER),
    ("ncclAllGather", "NCCL", CLUSTER),
    ("ncclReduceScatter", "NCCL", TILES),
]
UNSTARTED = [("cublasCreate", "cuBLAS FP32 product", TILES), ("ncclCommInit", "NCCL", CLUSTER)]


def says_so(result, path):
    return any(name.startswith(path) for name in result["library_faults"]) and any(
        line.startswith(path) and "takes its place" in line for line in result.stderr.splitlines()
    )


@pytest.mark.parametrize(
    ("fault", "routine", "path", "line"),
    [(fault, *case) for fault in ("REFUSES", "WRONG") for case in ROUTINES]
    + [("REFUSES", *case) for case in UNSTARTED]
    + [("WRONG", "ncclRecv", "NCCL", TILES), ("NCCL_STALLS", "2", "NCCL", TILES)],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_labels_are_right_all_the_same(fault, routine, path, line, monkeypatch):
    sound = Result(*line, ranks=2, out="sound")
    assert sound["library_faults"] == {} and "takes its place" not in sound.stderr
    monkeypatch.setenv(f"SYMNMF_SIMULATED_{fault}", routine)
    monkeypatch.setenv("SYMNMF_NCCL_TIMEOUT", "1" if "STALLS" in fault else "60")
    result = Result(*line, ranks=2)
    assert says_so(result, path), result.stderr
    assert result["k"] == 4 and ari(result["labels"], sound["labels"]) == 1
    assert result["relative_error"] == pytest.approx(sound["relative_error"], rel=0.02)


@pytest.mark.parametrize("fault", ["REFUSES", "WRONG"])
@pytest.mark.parametrize(
    ("routine", "path"),
    [
        ("cusparseSpMM", "cuSPARSE product"),
        ("cusparseSDDMM", "cuSPARSE sampled product"),
        ("cusparseCsr2csc", "cuSPARSE transpose"),
    ],
)
def test_sparse_factors_are_right_all_the_same(fault, routine, path, monkeypatch):
    line = ["nmf", stored(counts(230, 60), True), "--k", 3, "--tol", 0, "--max-iter", 15]
    line += ["--loss", "kl", "--mask", "zeros"]
    cpu = Result(*line, "--resource", "cpu", out="cpu")
    monkeypatch.setenv(f"SYMNMF_SIMULATED_{fault}", routine)
    result = Result(*line, ranks=2)
    assert says_so(result, path), result.stderr
    np.testing.assert_allclose(product(result), product(cpu), atol=0.02, rtol=0.01)


def test_a_refusal_after_the_trial_is_met_in_the_same_way(monkeypatch):
    monkeypatch.setenv("SYMNMF_SIMULATED_REFUSES", "cublasLtMatmul")
    monkeypatch.setenv("SYMNMF_SIMULATED_REFUSES_AFTER", "4")
    result = Result(*TILES, ranks=2)
    assert says_so(result, "cuBLASLt FP16 tile") and result["ari_vs_truth"] > 0.9


def test_info_tries_every_path(monkeypatch):
    assert run("info", ranks=2).stdout.count("passed") == 12
    monkeypatch.setenv("SYMNMF_SIMULATED_WRONG", "cusparseSpMM")
    printed = " ".join(run("info", ranks=2).stdout.split())
    assert (
        printed.count("passed") == 11 and "cuSPARSE product failed: its result is wrong" in printed
    )


def test_a_graph_gives_the_same_bits_twice():
    first, second = (Result(*GRAPH, ranks=2, out=out) for out in ("first", "second"))
    assert np.array_equal(first["H"], second["H"]) and first["ari_vs_truth"] > 0.9
