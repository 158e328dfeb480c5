"""`portfolio` on a stored model, against plain NumPy in FP64."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.stats

from support import ROOT, Result, csv, market, on_1_and_3_ranks, prices_of, refusal, run

RETURNS, GROUPS = market([20] * 4, days=600)
PRICES = prices_of(RETURNS)
HELD = pd.Series(
    np.random.default_rng(0).normal(0.02, 0.02, 40), RETURNS.columns[::2], name="weight"
)
INDEX = pd.Series(1 / 80, RETURNS.columns, name="weight")


@pytest.fixture
def model():
    return Result("risk", csv(PRICES), out="model")


def ask(holdings, *options, ranks=1):
    return Result("portfolio", csv(holdings, "held.csv"), "--model", "model", *options, ranks=ranks)


def covariance_of(model):
    b = model["exposures"].astype(float)
    whole = b @ model["factor_covariance"] @ b.T + np.diag(model["specific_variance"])
    return pd.DataFrame(whole, RETURNS.columns, RETURNS.columns)


@on_1_and_3_ranks
def test_each_attribution_adds_up_and_agrees_with_numpy(model, ranks):
    sectors = csv(pd.Series(GROUPS, RETURNS.columns, name="sector").map("=G{}".format), "g.csv")
    result = ask(HELD, "--benchmark", csv(INDEX, "index.csv"), "--group-by", sectors, ranks=ranks)
    found, sigma = result["portfolio"], covariance_of(model)
    w = HELD.reindex(RETURNS.columns).fillna(0)
    volatility = np.sqrt(w @ sigma @ w)
    assert found["volatility"] == pytest.approx(volatility, rel=1e-5)
    assert found["beta"] == pytest.approx(w @ sigma @ INDEX / (INDEX @ sigma @ INDEX), rel=1e-5)
    active = w - INDEX
    assert found["tracking_error"] == pytest.approx(np.sqrt(active @ sigma @ active), rel=1e-5)
    assert (found["gross"], found["net"]) == pytest.approx((w.abs().sum(), w.sum()))
    assert list(found["exposures"].values()) == pytest.approx(w @ model["exposures"], abs=1e-6)
    for by in ("position", "cluster", "group", "factor"):
        table = result.table(f"risk_by_{by}.csv")
        assert table.contribution.sum() == pytest.approx(volatility, rel=1e-5)
        assert table.active_contribution.sum() == pytest.approx(found["tracking_error"], rel=1e-5)
    assert table.factor.iloc[-1] == "specific"
    assert list(result.table("risk_by_group.csv").group) == [f"'=G{g}" for g in range(4)]
    positions = result.table("risk_by_position.csv")
    np.testing.assert_allclose(positions.marginal, sigma @ w / volatility, rtol=1e-4)
    assert positions.shortfall.sum() == pytest.approx(found["expected_shortfall"], rel=1e-5)


def test_the_model_is_near_the_covariance_that_made_the_returns():
    """The same generator, over so many days that its sample covariance is the truth."""
    long = market([20] * 4, days=40_000)[0]
    short = Result("risk", csv(long[-600:]), "--half-life", 0, out="short")
    error = np.linalg.norm(covariance_of(short) - long.cov())
    assert (
        error < np.linalg.norm(long[-600:].cov() - long.cov()) < 0.15 * np.linalg.norm(long.cov())
    )


@on_1_and_3_ranks
def test_scenarios_compound_and_shocks_move_the_other_factors(model, ranks):
    flags = "--scenario 2019-03-04:2019-03-15 --scenario 2019-06:2019-06 --shock cluster_1=-5%"
    result = ask(HELD, *flags.split(), ranks=ranks)
    f = model["factor_covariance"]
    right = [
        HELD @ ((1 + RETURNS.loc[days, HELD.index]).prod() - 1)
        for days in (slice("2019-03-04", "2019-03-15"), "2019-06")
    ] + [HELD @ model["exposures"][::2] @ f[:, 2] / f[2, 2] * -0.05]
    assert list(result.table("scenarios.csv")["return"]) == pytest.approx(right, abs=1e-6)


def test_risk_with_a_portfolio_is_the_same_code(model):
    options = ["--benchmark", "S1", "--forecast-days", 10, "--shock", "market=-0.1"]
    stored = ask(HELD, *options)
    fitted = Result("risk", "in.csv", "--portfolio", "held.csv", *options, ranks=2, out="fitted")
    for name in ("risk_by_position.csv", "risk_by_factor.csv", "scenarios.csv", "worst_days.csv"):
        tables = [pd.read_csv(result.folder / name) for result in (stored, fitted)]
        pd.testing.assert_frame_equal(*tables, atol=1e-5)


def test_shares_are_money_until_a_nav_divides_them(model):
    shares = pd.Series([100, -40], ["S0", "S1"], name="quantity").rename_axis("symbol")
    money = ask(shares)["portfolio"]
    run("report", "out")
    assert f"{money['value_at_risk']:,.0f}</b>" in Path("out/report.html").read_text()
    assert Path("out/figures/attribution_0.png").exists()
    assert money["net"] == pytest.approx(shares @ PRICES.iloc[-1, :2]) and money["unit"] == "money"
    assert ask(shares, "--nav", 1e4)["portfolio"]["volatility"] == pytest.approx(
        money["volatility"] / 1e4
    )


@pytest.mark.parametrize("form", ["wide", "long"])
def test_several_funds_each_get_a_result(model, form):
    funds = pd.DataFrame({"Growth, Inc.": HELD, "Index": INDEX}).rename_axis("ticker")
    long = funds.melt(var_name="fund", value_name="weight", ignore_index=False).dropna()
    result = ask(funds if form == "wide" else long, ranks=2)
    run("report", "out")
    assert set(result.table("risk_by_factor.csv").portfolio) == set(funds)
    for name in funds:
        alone = ask(funds[name].dropna().rename("weight"))["portfolio"]
        assert result["portfolios"][name]["volatility"] == pytest.approx(alone["volatility"])


def test_a_longer_forecast_fades_a_storm_and_sees_a_lag():
    def growth(returns):
        Result("risk", csv(returns), out="model")
        one, many = (ask(INDEX, "--forecast-days", n)["portfolio"]["volatility"] for n in (1, 60))
        return many / one / 60**0.5

    stormy = RETURNS.mul(np.where(np.arange(600) < 570, 1, 4), axis=0)
    late = RETURNS.copy()
    late.iloc[:, :40] = RETURNS.iloc[:, :40].shift(fill_value=0)
    assert growth(RETURNS) == pytest.approx(1, abs=0.07)
    assert growth(stormy) < 0.9
    # A day sees half of the market's variance of 0.25, beside 0.069 of groups and residuals.
    assert growth(late) == pytest.approx(((0.25 + 0.069) / (0.125 + 0.069)) ** 0.5, abs=0.07)


def test_a_scenario_counts_a_halt_once_and_names_what_it_models():
    prices = PRICES.copy()
    prices.iloc[105:115, 0] = prices.iloc[:200, 1] = np.nan
    Result("risk", csv(prices), out="model")
    period = f"{prices.index[101]:%F}:{prices.index[120]:%F}"
    halted, late = (ask(pd.Series({name: 1.0}), "--scenario", period) for name in ("S0", "S1"))
    right = prices.S0.iloc[120] / prices.S0.iloc[100] - 1
    assert halted["portfolio"]["scenarios"][period] == pytest.approx(right, abs=1e-5)
    assert not halted["warnings"] and "model fits: S1" in late["warnings"][0]


def test_a_model_of_changes_in_level_takes_quantities_as_they_stand():
    Result("risk", csv(100 * RETURNS.cumsum()), "--return-type", "difference", out="model")
    found = ask(pd.Series({"S0": 50}, name="quantity").rename_axis("ticker"))["portfolio"]
    assert found["volatility"] == pytest.approx(5000 * RETURNS.S0.std(), rel=0.15)
    money = csv(pd.Series({"S0": 50}, name="value").rename_axis("ticker"), "money.csv")
    assert "`quantity`" in refusal("portfolio", money, "--model", "model")


def test_a_basket_has_a_beta_of_one_on_its_index():
    Result(
        "risk", csv(prices_of(RETURNS.assign(FUND=RETURNS.iloc[:, :10].mean(axis=1)))), out="model"
    )
    found = ask(8 * INDEX[:10], "--benchmark", "FUND")["portfolio"]
    assert found["beta"] == pytest.approx(1, abs=1e-3) and found["tracking_error"] < 1e-5


def test_a_benchmark_of_sizes_is_scaled_and_a_levered_one_is_not(model):
    for size, beta in ((30, 1), (1, 0.5)):
        index = csv(0 * INDEX[:2] + size, "index.csv")
        assert ask(40 * INDEX[:2], "--benchmark", index)["portfolio"]["beta"] == pytest.approx(beta)


def test_a_ticker_that_may_be_cash_is_asked_about():
    Result("risk", csv(PRICES.rename(columns={"S1": "CASH"})), out="model")
    held = csv(pd.Series({"S0": 0.5, "CASH": 0.5}), "held.csv")
    assert "may be cash" in refusal("portfolio", held, "--model", "model")


def test_dates_and_days_need_a_daily_model():
    Result("risk", csv(PRICES), "--horizon", 5, out="model")
    for options in (["--forecast-days", 10], ["--scenario", "2019-03:2019-03"]):
        assert "--horizon 5" in refusal("portfolio", csv(HELD), "--model", "model", *options)


def test_a_model_of_an_earlier_release_serves_for_weights():
    shutil.copytree(ROOT / "verify/data/released/method-2/risk", "model")
    name = pd.read_csv("model/labels.csv").instrument[0]
    assert ask(pd.Series({name: 1.0}))["portfolio"]["volatility"] > 0
    run("report", "out")


@pytest.mark.parametrize(
    "options, words",
    [
        ("--shock oil=0.1", "no factor"),
        ("--shock market", "FACTOR=RETURN"),
        ("--shock market=-10", "more than everything"),
        ("--benchmark gone.csv", "is no file"),
        ("--scenario 2008-09-01:2008-10-31", "reaches outside"),
        ("--scenario 2019-03-09:2019-03-10", "none of"),
        ("--scenario March", "FROM:TO"),
        ("--benchmark SPY", "SPY"),
        ("--nav 1000", "weights already"),
        ("--model held.csv", "held.csv"),
        ("-o model", "would be replaced"),
    ],
)
def test_a_question_without_an_answer_is_refused(model, options, words):
    line = ["portfolio", csv(HELD, "held.csv"), "--model", "model", "-o", "out", *options.split()]
    assert words in refusal(*line, ranks=2)


def test_a_position_that_is_long_unpriced_is_refused():
    prices = PRICES.copy()
    prices.iloc[-60:, 0], prices.iloc[-60:, 2] = np.nan, prices.iloc[-61, 2]
    Result("risk", csv(prices), out="model")
    message = refusal("portfolio", csv(HELD, "held.csv"), "--model", "model", "-o", "out")
    assert f"S0 (since {PRICES.index[-61].date()}), S2" in message


def volatility(prices, weights, *options):
    held = csv(pd.Series(weights, name="weight"), "held.csv")
    return Result("risk", csv(prices), "--portfolio", held, *options)["portfolio"]["volatility"]


def test_a_portfolios_own_history_corrects_the_model():
    sizes = pd.Series(1 / np.arange(1, 81), RETURNS.columns) / np.sum(1 / np.arange(1, 81))
    peg = 2e-4 * np.random.default_rng(0).standard_normal(600)
    returns = RETURNS.assign(FUND=RETURNS @ sizes, PEG=peg)
    for weights in ({**(sizes[:20] / sizes[:20].sum()), "FUND": -1}, {"PEG": 1}):
        right = (returns[list(weights)] @ pd.Series(weights)).std()
        assert volatility(prices_of(returns), weights) == pytest.approx(right, rel=0.25)


def test_a_storm_stays_in_its_own_market():
    other = market([20] * 4, days=600, seed=1)[0].add_prefix("B")
    stormy = RETURNS.mul(np.where(np.arange(600) < 570, 1, 4), axis=0)
    found = volatility(prices_of(stormy.join(other)), dict.fromkeys(other, 1 / 80))
    assert found == pytest.approx(other.mean(axis=1).std(), rel=0.2)


def test_a_price_copied_back_before_a_listing_is_no_calm():
    filled = PRICES.copy()
    filled.iloc[:400, 0] = filled.iloc[400, 0]
    assert volatility(filled, {"S0": 1}) == pytest.approx(RETURNS.S0.std(), rel=0.15)


def test_periods_end_on_the_last_day_and_feel_its_storm():
    returns = RETURNS.copy()
    returns.iloc[-8:] += 0.07 * np.resize([1, -1], (8, 1))
    prices = prices_of(returns)
    ten = [volatility(prices[first:], INDEX, "--horizon", 10) for first in (1, 6)]
    assert ten[0] == pytest.approx(ten[1], rel=0.05) and ten[0] > 2 * volatility(prices, INDEX)


def test_the_backtest_gives_each_day_and_kupiecs_test():
    result = Result("risk", csv(PRICES), "--backtest", ranks=2)
    days = result.table("backtest_days.csv").query("portfolio == 'equal'")
    np.testing.assert_allclose(days["return"], RETURNS.mean(axis=1)[252:], atol=1e-6)
    count, breaches = len(days), (-days["return"] > days.value_at_risk).sum()
    ratio = np.diff(scipy.stats.binom.logpmf(breaches, count, [0.01, breaches / count]))[0]
    found = result["backtest"]["portfolios"]["equal"]
    assert found["kupiec_p_value"] == pytest.approx(scipy.stats.chi2.sf(2 * ratio, 1))
