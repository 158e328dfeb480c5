"""Symmetric fits with penalties, or with entries left out."""

from pathlib import Path

import numpy as np
import pytest

from support import (
    Result,
    grouped_matrix,
    refusal,
    save,
)


def test_entries_left_out_do_not_reach_the_fit():
    h = np.eye(3)[np.arange(30) % 3] * 0.7 + 0.1
    s = h @ h.T + 2 * np.eye(30)
    s[0, 1] = s[1, 0] = 9
    Path("pairs.csv").write_text("a,b\n1,0\n")
    result = Result(
        "factor",
        save("S.h5", S=s),
        "--k",
        3,
        "--skip-diagonal",
        "--unknown-pairs",
        "pairs.csv",
        ranks=3,
    )
    np.testing.assert_allclose(result["H"] @ result["H"].T, h @ h.T, atol=1e-3)
    assert result["relative_error"] < 1e-5


@pytest.mark.parametrize(
    "l1, l2, bound", [(0.5, 0, np.inf), (0, 2, np.inf), (0, 0, 0.6), (0.3, 1, 0.55)]
)
@pytest.mark.parametrize("solver, scale", [("subspace", 1), ("subspace", 1e4), ("adagrad", 1)])
def test_penalised_results_are_stationary(l1, l2, bound, solver, scale):
    s = grouped_matrix()[0].astype(np.float64) * scale
    l1, l2, bound = l1 * scale**1.5, l2 * scale, bound * scale**0.5
    flags = ["--l1", l1, "--l2", l2, *(["--upper-bound", bound] if bound < np.inf else [])]
    h = Result(
        "factor", save("S.h5", S=s), "--k", 4, "--solver", solver, "--tol", 1e-5, *flags, ranks=2
    )["H"].astype(np.float64)
    gradient = h @ (h.T @ h) - s @ h + l1 + l2 * h
    blocked = np.where(gradient > 0, h <= 1e-15, h >= bound * (1 - 1e-6))
    assert h.min() >= 0 and h.max(0).min() > 0 and h.max() <= bound * (1 + 1e-6)
    assert np.linalg.norm(gradient[~blocked]) < (
        2e-5 if solver == "subspace" else 2e-3
    ) * np.linalg.norm(s @ h)


def test_a_list_of_pairs_with_one_column_is_refused():
    Path("pairs.csv").write_text("0\n1\n")
    line = ["factor", save("S.h5", S=grouped_matrix()[0]), "--k", 4, "--unknown-pairs", "pairs.csv"]
    assert "column 2: expected two known names" in refusal(*line)
