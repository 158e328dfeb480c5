"""`regress`: exposures to clusters and to files of factors."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import ElasticNet, LinearRegression, Ridge

from saved_files import PRICES
from support import (
    CLEAN_RETURNS,
    FORMS,
    Result,
    clean_prices,
    csv,
    market,
    on_1_and_3_ranks,
    refusal,
    run,
)
from text_forms import same_panel


@pytest.mark.parametrize(
    "flags, model",
    [
        ([], LinearRegression()),
        (["--alpha", 2e-5, "--l1-ratio", 0], Ridge(2e-5 * len(CLEAN_RETURNS))),
        (["--alpha", 2e-5, "--l1-ratio", 0.5], ElasticNet(2e-5, tol=1e-12, max_iter=10**5)),
        (
            ["--alpha", 1e-5, "--l1-ratio", 1],
            ElasticNet(1e-5, l1_ratio=1, tol=1e-12, max_iter=10**5),
        ),
    ],
)
def test_exposures_to_cluster_factors(flags, model):
    labels = Result("cluster", FORMS / "clean.csv", "--k", 4, out="run")["labels"]
    factors = CLEAN_RETURNS.T.groupby(labels).mean().T.to_numpy()
    result = Result("regress", FORMS / "clean.csv", "--factors", "run", *flags, ranks=3)
    model.fit(factors, CLEAN_RETURNS.to_numpy())
    np.testing.assert_allclose(result["exposures"], model.coef_, atol=1e-5)
    np.testing.assert_allclose(result["intercepts"], model.intercept_, atol=1e-7)
    unexplained = ((CLEAN_RETURNS - model.predict(factors)) ** 2).mean() / CLEAN_RETURNS.var(ddof=0)
    np.testing.assert_allclose(result["r_squared"], 1 - unexplained, atol=1e-5)


def test_a_portfolio_on_factors_from_a_file_matched_by_date():
    CLEAN_RETURNS[["AKX", "NA"]].iloc[20:].to_csv("factors.csv")
    (0.001 + 0.25 * CLEAN_RETURNS.AKX + 0.75 * CLEAN_RETURNS.NA).iloc[:-30].rename("fund").to_csv(
        "fund.csv"
    )
    row = (
        Result("regress", "fund.csv", "--factors", "factors.csv", ranks=2)
        .table("exposures.csv")
        .iloc[0]
    )
    assert row.instrument == "fund" and row.observations == len(CLEAN_RETURNS) - 50
    np.testing.assert_allclose(
        row[["AKX", "NA", "intercept", "r_squared"]].astype(float),
        [0.25, 0.75, 0.001, 1],
        rtol=1e-5,
    )


def test_factors_in_percent_or_at_another_frequency_are_pointed_out():
    clean_prices().to_csv("prices.csv")
    (100 * CLEAN_RETURNS[["AKX"]]).to_csv("factors.csv")
    common = ["regress", "prices.csv", "--factors", "factors.csv"]
    assert "--factor-values percent" in refusal(*common)
    result = Result(*common, "--factor-values", "percent")
    assert result["exposures"][0, 0] == pytest.approx(1, rel=1e-5) and result["warnings"] == []
    clean_prices()[::10].to_csv("prices.csv")
    assert "another period" in refusal(*common, "--factor-values", "percent")


def test_new_listings_join_existing_clusters():
    prices = clean_prices()
    prices.iloc[:, 4:].to_csv("old.csv")
    prices.iloc[:100, :4] = np.nan
    prices.to_csv("new.csv")
    Result("cluster", "old.csv", "--k", 4, out="run")
    result = Result("regress", "new.csv", "--factors", "run", ranks=2)
    assert result["newly_assigned"] == 4 and result.finds_expected_groups()
    assert "another folder" in refusal("regress", "new.csv", "--factors", "run", "-o", "run")


@on_1_and_3_ranks
def test_percent_against_fractions_is_asked_about(ranks):
    factors = market([3])[0]
    fund = (factors @ [1, 0.5, -0.5]).to_frame("FUND")
    for series, given, option in [
        (100 * fund, factors, "--values"),
        (fund, 100 * factors, "--factor-values"),
    ]:
        line = ["regress", csv(series), "--factors", csv(given, "factors.csv")]
        assert f"give {option} percent" in refusal(*line, ranks=ranks)
        exposures = Result(*line, option, "percent", ranks=ranks)["exposures"]
        np.testing.assert_allclose(exposures, [[1, 0.5, -0.5]], atol=1e-4)
    alike = Result("regress", csv(100 * fund), "--factors", "factors.csv")
    np.testing.assert_allclose(alike["exposures"], [[1, 0.5, -0.5]], atol=1e-4)
    assert "--values percent" in refusal("risk", "factors.csv", ranks=ranks)


def test_shuffled_coordinates_reach_the_same_exposures():
    run("cluster", FORMS / "clean.csv", "--k", 4, "-o", "run")
    line = ["regress", FORMS / "clean.csv", "--factors", "run", "--alpha", 1e-5]
    np.testing.assert_allclose(
        Result(*line, "--shuffle")["exposures"], Result(*line)["exposures"], atol=1e-5
    )


@pytest.mark.parametrize("labels", ["%Y%m", "%Y-%m-01", "last trading day"])
def test_months_meet_however_they_are_labelled(labels):
    months = pd.period_range("2005-01", periods=120, freq="M")
    factors = pd.DataFrame(np.random.default_rng(0).normal(0, 0.04, (120, 2)), columns=["A", "B"])
    ends = months.end_time.normalize()
    csv(pd.DataFrame({"FUND": factors.to_numpy() @ [1.2, -0.5]}, ends))
    dates = months.strftime(labels) if "%" in labels else ends.map(pd.offsets.BDay().rollback)
    csv(factors.set_axis(dates.rename("date")), "factors.csv")
    result = Result("regress", "in.csv", "--factors", "factors.csv")
    assert result["observations"] == 120
    np.testing.assert_allclose(result["exposures"][0], [1.2, -0.5], atol=1e-3)
    csv(factors.set_axis(ends + pd.Timedelta("1D")), "factors.csv")
    assert "a month apart" in refusal("regress", "in.csv", "--factors", "factors.csv", ranks=2)


def test_month_starts_meet_month_ends():
    months = pd.period_range("2000-01", periods=len(PRICES), freq="M")
    starts, ends = (months.to_timestamp(how=how).normalize() for how in ("start", "end"))
    halves = [PRICES.iloc[:, :12].set_axis(starts), PRICES.iloc[:, 12:].set_axis(ends)]
    pd.concat(halves, axis=1).rename_axis("Date").to_csv("table.csv")
    same_panel("table.csv")
