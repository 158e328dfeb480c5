from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import normalized_mutual_info_score

from support import (
    PEARSON,
    Result,
    ari,
    load,
    run,
    save,
)


def test_outputs_follow_the_contract():
    result = Result("cluster", "planted:600", ranks=2)
    assert result["format_version"] == 1 and (result["n"], result["k"]) == (600, 24)
    assert result["converged"] and result["passes"] <= 6 and result["ari_vs_truth"] > 0.96
    assert set(result["seconds"]) >= {"load", "build", "solve", "total"}
    assert result["peak_memory_bytes"] > 4 * 600**2 and result["excluded"] == []
    assert result["options"]["measure"] == "spearman" and result["provenance"]["ranks"] == 2
    assert result["rank"]["rule"] == "gap" and result["rank"]["runner_up"]["k"] not in (0, 24)
    assert result["history/relative_error"][-1] == result["relative_error"]
    labels = result.table("labels.csv")
    assert list(labels) == ["instrument", "cluster", "margin"]
    assert list(labels.instrument) == [str(i) for i in range(600)]
    closeness = result.table("closeness.csv").iloc[:, 1:].to_numpy()
    np.testing.assert_allclose(closeness, result["closeness"], rtol=1e-6)
    assert (closeness.argmax(1) == labels.cluster).all()
    assert (result["labels"] == labels.cluster).all()
    leading = np.sort(closeness.clip(0))[:, -2:]
    np.testing.assert_allclose(np.diff(leading).ravel(), labels.margin, atol=1e-4)
    np.testing.assert_allclose(result.table("loadings.csv").iloc[:, 1:], result["H"], rtol=1e-6)
    sizes = result.table("clusters.csv")["size"]
    assert sizes.is_monotonic_decreasing and list(sizes) == list(np.bincount(labels.cluster))
    assert not list(Path("out").glob(".*"))


def test_labels_depend_on_neither_ranks_nor_scale_and_the_error_is_true():
    run("matrix", "planted:1001", *PEARSON, "-o", "S.h5", ranks=3)
    s = load("S.h5", "S").astype(np.float64)
    first = Result("factor", "S.h5", "--k", 24)
    for ranks, scale in [(2, 1), (3, 1), (1, 1e-9), (2, 1e9)]:
        result = Result("factor", save("scaled.h5", S=s * scale), "--k", 24, ranks=ranks)
        h = result["H"].astype(np.float64)
        assert (result["labels"] == first["labels"]).all()
        assert result["relative_error"] == pytest.approx(
            np.sum((s - h @ h.T / scale) ** 2) / np.sum(s**2), abs=1e-7
        )
        np.testing.assert_allclose(
            result["eigenvalues"][:24] / scale, np.linalg.eigvalsh(s)[::-1][:24], rtol=1e-4
        )
    truth = load("S.h5", "labels")
    assert first["ari_vs_truth"] == pytest.approx(ari(truth, first["labels"]))
    assert first["nmi_vs_truth"] == pytest.approx(
        normalized_mutual_info_score(truth, first["labels"])
    )


def test_generated_file_equals_planted_input():
    run("generate", "-n", 300, "--k", 5, "--seed", 3, "-o", "a:b/returns.h5", ranks=3)
    stored = Result("cluster", "a:b/returns.h5:/returns", "--seed", 3)
    np.testing.assert_array_equal(
        stored["H"], Result("cluster", "planted:300", "--groups", 5, "--seed", 3)["H"]
    )


@pytest.mark.parametrize("ranks", [1, 2, 3])
def test_every_storage_mode_gives_the_same_labels(ranks):
    common = ["cluster", "planted:900", "--measure", "tpdm", "-T", 1000]
    rows = Result(*common, "--storage", "rows")
    for storage in ["packed", "gram", "recompute", "stream"]:
        result = Result(*common, "--storage", storage, ranks=ranks)
        assert result["storage"] == storage and (result["labels"] == rows["labels"]).all()
        assert result["relative_error"] == pytest.approx(rows["relative_error"], abs=1e-6)
        assert not list(Path("out").glob(".*"))


@pytest.mark.parametrize("solver", ["subspace", "adaptgrow", "svrg", "kmeans"])
def test_more_ranks_than_rows(solver):
    path = save("S.h5", S=[[1.0, 0.1], [0.1, 0.5]])
    assert sorted(Result("factor", path, "--k", 2, "--solver", solver, ranks=3)["labels"]) == [0, 1]


def test_a_rank_that_is_too_high_and_a_zero_row_are_reported():
    s = np.kron(np.eye(3), np.ones((5, 5)))
    s[14] = s[:, 14] = 0
    result = Result("factor", save("S.h5", S=s), "--k", 5, ranks=2)
    assert result["empty_clusters"] == [3, 4] and result["relative_error"] < 1e-6
    assert result["labels"][14] == -1 and result["excluded"][0]["name"] == "14"
