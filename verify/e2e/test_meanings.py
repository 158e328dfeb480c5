"""What a file says of its values is heeded, and whatever is changed in them is told."""

import unicodedata
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.sparse

from support import Result, csv, market, prices_of, refusal, run

RETURNS, GROUPS = market([8] * 3, days=400)
PRICES = prices_of(RETURNS)


def variances(frame, *options, ranks=1):
    result = Result("pca", csv(frame), "--k", 1, "--covariance", *options, ranks=ranks)
    return result["covariance"].diagonal()


@pytest.mark.parametrize("ranks", [1, 3])
@pytest.mark.parametrize("horizon", [1, 4])
def test_differences_serve_levels_that_cross_zero(ranks, horizon):
    yields = np.log(PRICES / 50)
    assert "--return-type difference" in refusal("risk", csv(yields))
    found = variances(yields, "--return-type", "difference", "--horizon", horizon, ranks=ranks)
    np.testing.assert_allclose(found, yields[::horizon].diff().var(), rtol=1e-4)


def test_a_spread_in_basis_points_has_no_codes_for_gaps():
    spreads = (200 * np.log(PRICES / 50) - 80).round()
    found = variances(spreads, "--return-type", "difference")
    np.testing.assert_allclose(found, spreads.diff().var(), rtol=1e-4)


@pytest.mark.parametrize("heading", ["Adjusted Closing Price", "close_adjusted", "PX_ADJ"])
def test_an_adjusted_close_wins_in_any_spelling(heading):
    table = PRICES.melt(var_name="symbol", value_name=heading, ignore_index=False)
    table.insert(1, "close", table[heading] * np.where(table.index < "2018-06-01", 1.2, 1))
    np.testing.assert_allclose(variances(table), RETURNS.var(), rtol=1e-4)


def test_a_crash_after_a_halt_is_kept():
    crashed = PRICES.copy()
    crashed.iloc[300:, 0] *= 0.58
    halted = crashed.copy()
    halted.iloc[299, 0] = np.nan
    whole, found = (Result("risk", csv(p), "--k", 3) for p in (crashed, halted))
    assert found["specific_variance"][0] == pytest.approx(whole["specific_variance"][0], rel=0.15)


def test_an_adjustment_factor_is_applied_and_told_in_the_summary_and_the_report():
    table = PRICES.melt(var_name="tic", value_name="prccd", ignore_index=False)
    table["ajexdi"] = np.where((table.tic == "S2") & (table.index < "2018-06-01"), 1.25, 1)
    table["prccd"] *= table.ajexdi
    np.testing.assert_allclose(variances(table), RETURNS.var(), rtol=1e-4)
    (change,) = Result("cluster", "in.csv", out="clusters")["changes"]
    assert "adjusted" in change["rule"] and change["count"] == 24
    run("report", "clusters")
    assert change["rule"] in Path("clusters/report.html").read_text()


def test_a_risk_free_rate_is_no_factor():
    rate = pd.Series(np.linspace(0, 4e-4, len(RETURNS)), RETURNS.index)
    factors = pd.DataFrame({"Mkt-RF": RETURNS.mean(axis=1)})
    right = Result("regress", csv(RETURNS), "--factors", csv(factors, "f.csv"))
    line = ["regress", csv(RETURNS.add(rate, axis=0)), "--factors", "f.csv"]
    csv(factors.assign(RF=rate), "f.csv")
    assert "--risk-free subtract" in refusal(*line)
    found = Result(*line, "--risk-free", "subtract", ranks=2, out="excess")
    pd.testing.assert_frame_equal(*(r.table("exposures.csv") for r in (found, right)), atol=1e-4)


def test_a_long_table_is_no_matrix():
    table = PRICES.melt(var_name="ticker", value_name="close", ignore_index=False)
    assert "long" in refusal("svd", csv(table), "--k", 1)


def test_names_are_compared_in_one_unicode_form():
    names = [f"Société {i}" for i in range(24)]
    decomposed = [unicodedata.normalize("NFD", name) for name in names]
    truth = csv(pd.Series(GROUPS, names, name="sector"), "truth.csv")
    result = Result("cluster", csv(PRICES.set_axis(decomposed, axis=1)), "--truth", truth)
    assert result["ari_vs_truth"] == 1 and list(result.table("labels.csv").instrument) == names


@pytest.mark.parametrize("sparse", [False, True])
def test_anndata_keeps_its_names(sparse):
    counts = np.random.default_rng(0).poisson(3, (30, 12)).astype("f4")
    with h5py.File("in.h5ad", "w") as file:
        if sparse:
            for part in ("data", "indices", "indptr"):
                file[f"X/{part}"] = getattr(scipy.sparse.csr_matrix(counts), part)
            file["X"].attrs.update({"shape": counts.shape, "encoding-type": "csr_matrix"})
        else:
            file["X"] = counts
        for frame, path, count in (("obs", "barcode", 30), ("var", "gene/values", 12)):
            file[f"{frame}/{path}"] = [f"{frame}{i}".encode() for i in range(count)]
            file[frame].attrs["_index"] = path.split("/")[0]
    result = Result("nmf", "in.h5ad", "--k", 2)
    firsts = [result.table(f"{side}_factors.csv").iloc[0, 0] for side in ("row", "column")]
    assert firsts == ["obs0", "var0"]


def test_calm_returns_in_percent_are_asked_about():
    assert "--values percent" in refusal("risk", csv(7 * market([10] * 3)[0]))
