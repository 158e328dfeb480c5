"""Real prices and the published code's numbers, from the folder that SYMNMF_DATA names."""

import numpy as np
import pandas as pd
import pytest
from sklearn.decomposition import PCA

from support import DATA, PEARSON, ROOT, Result, load, needs_data, run

pytestmark = needs_data
MARKETS = DATA / "markets"
LOGGLE = MARKETS / "loggle_2007_2016_prices.csv"


@pytest.mark.parametrize(
    "name, k, least", [("loggle_2007_2016", 11, 0.65), ("huge_2003_2007", 10, 0.555)]
)
def test_sectors_are_recovered(name, k, least):
    common = ["cluster", MARKETS / f"{name}_prices.csv", "--truth", MARKETS / f"{name}_sectors.csv"]
    runs = [Result(*common, "--k", k, "--seed", seed, ranks=2) for seed in range(5)]
    assert np.median([result["ari_vs_truth"] for result in runs]) >= least
    assert max(result["passes"] for result in runs) <= 15
    automatic = Result(*common)
    assert 8 <= automatic["k"] <= 18 and automatic["rank"]["rule"] == "marchenko-pastur"
    assert "unadjusted split" in automatic.stderr
    assert automatic["rank"]["levels"][-1] > 1.5 * automatic["k"] and automatic["structure"]


@pytest.mark.parametrize(
    "name, k, least", [("loggle_2007_2016", 11, 0.69), ("huge_2003_2007", 10, 0.62)]
)
def test_neighbours_come_closer_to_sectors(name, k, least):
    common = ["cluster", MARKETS / f"{name}_prices.csv", "--truth", MARKETS / f"{name}_sectors.csv"]
    common += ["--transform", "neighbours", "--k", k]
    assert np.median([Result(*common, "--seed", s)["ari_vs_truth"] for s in range(5)]) >= least


@pytest.mark.parametrize("ranks", [1, 3])
@pytest.mark.parametrize("measure, least", [("spearman", 0.57), ("tpdm", 0.4)])
def test_late_listings_join_their_sectors(measure, least, ranks):
    prices = pd.read_csv(LOGGLE, index_col=0)
    late = np.arange(453) % 3 == 0
    prices.iloc[:-251, late] = np.nan
    prices.to_csv("cut.csv")
    truth = ["--truth", MARKETS / "loggle_2007_2016_sectors.csv"]
    result = Result("cluster", "cut.csv", "--k", 11, "--measure", measure, *truth, ranks=ranks)
    assert result["ari_vs_truth"] >= least
    assert pd.Series(late).groupby(result["labels"]).mean().max() < 0.75


def test_the_newest_indian_stocks_are_as_spread_as_the_rest():
    name = MARKETS / "india_nifty750_2019_2025"
    result = Result("cluster", f"{name}_prices.csv", "--k", 22, ranks=3)
    newest = result.table("members.csv").nsmallest(57, "observations").cluster.value_counts()
    assert newest.max() < 20 and len(newest) >= 12


def test_splits_stay_out_of_the_factor_returns():
    assert Result("cluster", LOGGLE, "--splits", "warn")["factor_returns"].max() > 0.4
    assert Result("cluster", LOGGLE)["factor_returns"].max() < 0.3


@pytest.mark.parametrize(
    "name, n",
    [("long_plotly", 5), ("pypfopt_late_listings", 20), ("qrm_ftse100_2000_2015_prices", 98)],
)
def test_price_files_need_no_option(name, n):
    result = Result("cluster", MARKETS / f"{name}.csv", ranks=3)
    assert result["n"] == n and result["converged"] and min(result["labels"]) == 0


@pytest.mark.parametrize("ranks", [1, 3])
def test_parity_with_the_published_code(ranks):
    parity = DATA / "parity.h5"
    for options, name in [(PEARSON, "S"), (["--config", ROOT / "inputs" / "tpdm.toml"], "tpdm")]:
        run("matrix", parity, *options, "-o", "S.h5", ranks=ranks)
        np.testing.assert_allclose(load("S.h5", "S"), load(parity, name), atol=1e-5, rtol=0)
    for steps in (1, 10, 100):
        start = ["--solver", "adagrad", "--init", f"{parity}:/H0", "--lr", 0.1, "--max-iter", steps]
        result = Result("factor", parity, *start, ranks=ranks)
        np.testing.assert_allclose(
            result["H"], load(parity, f"adagrad/H{steps}"), atol=1e-4, rtol=0
        )


@pytest.mark.parametrize("ranks", [1, 3])
def test_pca_of_real_returns(ranks):
    returns = pd.read_csv(LOGGLE, index_col=0).pct_change().iloc[1:].to_numpy()
    reference = PCA(10, svd_solver="full").fit(returns)
    components = reference.components_.T
    components *= np.sign(components[np.abs(components).argmax(0), range(10)])
    result = Result("pca", LOGGLE, "--k", 10, "--splits", "warn", ranks=ranks)
    np.testing.assert_allclose(result["components"], components, atol=1e-3)
    np.testing.assert_allclose(result["eigenvalues"], reference.explained_variance_, rtol=1e-4)


def test_level_flags_2008_and_2011():
    signals = Result("monitor", LOGGLE, "--window", 120, "--stride", 5, ranks=2).table(
        "signals.csv"
    )
    level = signals[signals.alarm.str.contains("level")].window_end
    assert level.between("2008-09-01", "2008-11-30").any() and level.str.startswith("2011-08").any()
    assert signals[signals.alarm != ""].window_end.nunique() <= signals.window_end.nunique() / 10
