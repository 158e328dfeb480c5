"""Rectangular NMF and SVD, checked in FP64."""

import json
import signal
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse as sp
from scipy.optimize import linear_sum_assignment

from rectangles import counts, product, ring, save_sparse, stored
from support import Result, ari, command, refusal, run, save

TIGHT = ["--tol", 0, "--max-iter", 1500]


def loss_and_slope(a, p, loss, width):
    miss = p - a
    if loss == "kl":
        p = np.maximum(p, 1e-300)
        value, slope = scipy.special.kl_div(a, p), 1 - a / p
    elif loss == "mse":
        value, slope = miss**2 / 2, miss
    else:
        inner, unit = np.clip(miss, -width, width), width if loss == "mae" else 1
        value, slope = inner * (miss - inner / 2) / unit, inner / unit
    return np.nansum(value), np.nan_to_num(slope)


def penalty_and_slope(x, l1=0, l2=0, l21=0, angular=0, graph=0, **_):
    lengths = np.maximum(np.linalg.norm(x, axis=0), 1e-300)
    unit, laplacian = x / lengths, 2 * np.eye(len(x)) - ring(len(x))
    cosines = unit.T @ unit
    value = l1 * x.sum() + l2 * (x**2).sum() / 2 + l21 * lengths.sum()
    value += angular * np.triu(cosines, 1).sum() + graph * np.vdot(x, laplacian @ x) / 2
    turn = (unit.sum(1, keepdims=True) - unit * cosines.sum(0)) / lengths
    return value, l1 + l2 * x + l21 * unit + angular * turn + graph * laplacian @ x


def assert_optimal(fit, a, loss="mse", within=2e-3, **penalties):
    """The objective is the one reported, and its slope is zero wherever no bound holds it."""
    root = np.sqrt(fit["d"])
    w, h = fit["W"] * root, fit["H"].T * root
    objective, slope = loss_and_slope(a, w @ h.T, loss, fit.summary.get("loss_width"))
    for x, other, by_entry in ((w, h, slope), (h, w, slope.T)):
        value, pull = penalty_and_slope(x, **penalties)
        objective += value
        gradient = by_entry @ other + pull
        gradient[(x <= 1e-5 * x.max()) & (gradient > 0)] = 0
        gradient[(x >= penalties.get("upper_bound", np.inf)) & (gradient < 0)] = 0
        assert x.min() >= 0 and x.max() <= penalties.get("upper_bound", np.inf)
        assert np.linalg.norm(gradient) < within * np.linalg.norm(np.abs(by_entry) @ other)
    assert fit["objective"] == pytest.approx(objective, rel=1e-4)
    error = np.nansum((a - w @ h.T) ** 2) / np.nansum(a**2)
    assert fit["relative_error"] == pytest.approx(error, rel=1e-4)


@pytest.mark.parametrize("loss", ["mse", "kl", "huber", "mae"])
@pytest.mark.parametrize(("sparse", "gaps"), [(False, True), (True, False), (True, True)])
def test_each_loss_is_minimised(loss, sparse, gaps):
    a = counts()
    if gaps:
        a[np.random.default_rng(1).random(a.shape) < 0.2] = np.nan
    assert_optimal(Result("nmf", stored(a, sparse), "--k", 3, "--loss", loss, *TIGHT), a, loss)


@pytest.mark.parametrize(
    "penalties",
    [{"l1": 8}, {"l2": 15}, {"l21": 60}, {"angular": 300}, {"graph": 10}, {"upper_bound": 2.5}],
    ids=lambda penalties: next(iter(penalties)),
)
@pytest.mark.parametrize(("loss", "ranks"), [("mse", 2), ("kl", 1)])
def test_each_penalty_is_minimised(penalties, loss, ranks):
    a, ((name, weight),) = counts(), penalties.items()
    options = ["--" + name.replace("_", "-"), weight]
    if name == "graph":
        scipy.io.mmwrite("rows.mtx", sp.coo_matrix(ring(50)))
        np.save("columns.npy", ring(70))
        options = ["--graph", "rows.mtx,columns.npy", "--graph-weight", weight]
    fit = Result("nmf", stored(a, False), "--k", 3, "--loss", loss, *options, *TIGHT, ranks=ranks)
    assert_optimal(fit, a, loss, **penalties)


def test_every_format_storage_and_rank_count_agrees():
    a = counts(230, 600, 4)
    a[7], a[:, 9] = 0, 0
    frame = pd.DataFrame(a, [f"f{i}" for i in range(230)], [f"={j}" for j in range(600)])
    frame.to_csv("A.csv")
    np.save("A.npy", np.asfortranarray(a))
    scipy.io.mmwrite("A.mtx", sp.coo_matrix(a))
    save_sparse("rows.h5", sp.csr_matrix(a), compression="gzip", chunks=(100,))
    save_sparse("columns.h5", sp.csc_matrix(a))
    line = ["--k", 4, "--tol", 0, "--max-iter", 60]
    named = Result("nmf", "A.csv", *line, ranks=2, out="named")
    assert list(named.table("row_factors.csv").instrument) == list(frame.index)
    assert named.table("column_factors.csv").column[0] == "'=0"
    assert not named["W"][7].any() and not named["H"][:, 9].any()
    np.testing.assert_allclose([named["W"].sum(0), named["H"].sum(1)], 1, rtol=1e-5)
    assert (np.diff(named["d"]) < 0).all() and named["iterations"] == 60
    stream = ["--storage", "stream"]
    for ranks, *source in (
        (1, "A.npy", *stream),
        (3, "A.mtx"),
        (2, "rows.h5", *stream),
        (1, "columns.h5", "--engine", "team"),
    ):
        other = Result("nmf", *source, *line, ranks=ranks)
        np.testing.assert_allclose(product(other), product(named), atol=0.02)
    run("report", "named")
    assert "f1" in Path("named/report.html").read_text()


def test_masks_are_missing_entries():
    a = counts()
    hidden = np.random.default_rng(2).random(a.shape) < 0.1
    hidden[3] = True
    pd.DataFrame(np.argwhere(hidden), columns=["row", "column"]).to_csv("pairs.csv", index=False)
    line = ["--k", 3, "--tol", 0, "--max-iter", 150]
    for mask, gaps in (
        ("pairs.csv", hidden),
        (save("mask.h5", A=1.0 * hidden), hidden),
        ("zeros", a == 0),
    ):
        expected = Result("nmf", save("gaps.h5", A=np.where(gaps, np.nan, a)), *line)
        spoilt = a if mask == "zeros" else np.where(gaps, 1e3, a)
        masked = Result("nmf", stored(spoilt, True), "--mask", mask, *line, ranks=2)
        assert masked["missing"] == gaps.sum()
        np.testing.assert_allclose(product(masked), product(expected), atol=0.02, rtol=0.01)


def test_huber_recovers_factors_that_outliers_hide_from_squared_error():
    rng = np.random.default_rng(0)
    h = rng.gamma(0.5, 1, (4, 150))
    a = rng.gamma(0.5, 1, (120, 4)) @ h + 0.05 * rng.random((120, 150))
    a += 100 * (rng.random(a.shape) < 0.05)

    def least_correlation(loss):
        found = Result("nmf", stored(a, False), "--k", 4, "--loss", loss)["H"]
        table = np.corrcoef(h, found)[:4, 4:]
        return table[linear_sum_assignment(-table)].min()

    assert least_correlation("huber") > 0.99 and least_correlation("mse") < 0.7


@pytest.mark.parametrize(("k", "shape"), [(1, (80, 90)), (5, (120, 150)), (20, (200, 240))])
def test_cross_validation_finds_the_planted_rank(k, shape):
    fit = Result("nmf", stored(counts(*shape, k), k == 5), "--k", "cv", ranks=2)
    assert fit["k"] == k and k + 1 in fit["rank"]["curve"]["k"]


def test_the_hierarchy_finds_unequal_groups_and_leaves_noise_whole():
    rng = np.random.default_rng(0)
    groups = rng.permutation(np.repeat(range(4), [90, 40, 20, 8]))
    a = rng.poisson(rng.gamma(0.4, 4, (4, 80))[groups] * rng.uniform(0.5, 2, (158, 1)))
    fit = Result("nmf", stored(a, True), "--hierarchy", ranks=3)
    assert ari(groups, fit["labels"]) == 1 and len(fit.table("tree.csv")) == 7
    assert fit["relative_error"] == pytest.approx(
        ((a - product(fit)) ** 2).sum() / (a**2).sum(), rel=1e-3
    )
    assert Result("nmf", stored(rng.poisson(3, (150, 80)), False), "--hierarchy")["k"] == 1


@pytest.mark.parametrize("loss", ["mse", "nb"])
def test_a_stopped_solve_resumes_on_other_ranks(loss):
    line = ["nmf", stored(counts(), True), "--k", 3, "--tol", 0, "--loss", loss]
    endless = [*line, "--max-iter", 10**9, "--checkpoint-interval", 0, "-o", "out"]
    with subprocess.Popen(command(endless), stderr=subprocess.DEVNULL) as job:
        while not Path("out/checkpoint.h5").exists():
            assert job.poll() is None
        job.send_signal(signal.SIGUSR1)
    with h5py.File("out/checkpoint.h5") as file:
        line += ["--max-iter", len(file["history"]) + 3]
    assert "other data" in refusal(
        "nmf", save("B.h5", A=counts()[::-1]), *line[2:], "--resume", "-o", "out"
    )
    assert "--l1=0.5" in refusal(*line, "--l1", 0.5, "--resume", "-o", "out")
    resumed = Result(*line, "--resume", ranks=2)
    assert "resuming" in resumed.stderr
    np.testing.assert_allclose(product(resumed), product(Result(*line, out="whole")), atol=1e-2)


def test_bad_matrices_are_refused():
    a = counts()
    assert "smaller side" in refusal("nmf", stored(a, False), "--k", 51)
    assert "needs --k" in refusal("nmf", "A.h5")
    assert "only W is penalised" in Result("nmf", "A.h5", "--k", 2, "--l1", "1,0").stderr
    assert "zero or missing" in refusal("nmf", stored(0 * a, True), "--k", 2)
    table = pd.DataFrame(a + 0.5).add_prefix("c").rename(index=lambda i: f"r{i}")
    table.rename(index={"r49": "Total"}).to_csv("total.csv")
    assert Result("nmf", "total.csv", "--k", 2)["rows"] == len(table)
    for with_total in (table.assign(Total=table.sum(axis=1)), table.T.assign(Sum=table.sum()).T):
        with_total.to_csv("total.csv")
        assert "the sum of the rest" in refusal("nmf", "total.csv", "--k", 2)
    Path("dirty.csv").write_text(table.to_csv().replace("r0,", "r0,about ", 1))
    assert "line 2, column c0: 'about" in refusal("nmf", "dirty.csv", "--k", 2)
    a[40, 5] = -1
    assert "row 40, column 5 (from 0) is negative" in refusal(
        "nmf", stored(a, True), "--k", 2, ranks=2
    )
    a[40, 5] = np.nan
    assert "missing" in refusal("svd", stored(a, False), "--k", 2)


def test_a_matrix_past_memory_is_planned_as_a_stream():
    line = ["plan", "-n", 10**6, "--columns", 20_000, "--memory", 8, "--k", 20, "--json"]
    assert json.loads(run(*line).stdout)["choice"] == "stream"
    assert json.loads(run(*line, "--nonzeros", 1e8).stdout)["choice"] == "sparse"
