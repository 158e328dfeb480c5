"""Valid panels of many kinds are read with no instrument lost, no value changed and no refusal.
Run as a script with a count of draws, it prints the share that are."""

import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import symnmf

# Tickers that are also words of the readers' vocabulary, gap codes or numbers, among plain ones.
TICKERS = [
    "AAPL",
    "MSFT",
    "BRK.B",
    "BF-B",
    "LOW",
    "OPEN",
    "ALL",
    "NA",
    "TRUE",
    "DAY",
    "TIME",
    "RET",
    "PRC",
    "RF",
    "CASH",
    "ID",
    "T",
    "A",
    "INF",
    "NULL",
    "SUM",
    "MAR",
    "JAN",
    "0700.HK",
    "7203.T",
    "600519.SS",
    "RELIANCE.NS",
    "VOD.L",
    "SAP.DE",
    "^GSPC",
    "EURUSD=X",
    "TOTAL.PA",
    "HIGH",
    "VOL",
]
STYLES = [f"{size} {style}" for size in ("Large", "Mid", "Small") for style in ("Value", "Low Vol")]
NAMES = {
    "stocks": TICKERS,
    "biotechs": TICKERS,
    "styles": [f"{region} {style}" for region in ("US", "EU", "JP", "EM") for style in STYLES],
    "coins": [
        f"{a}-{b}"
        for a in ["BTC", "ETH", "SOL", "DOGE", "SHIB", "XRP", "ADA"]
        for b in ("USD", "EUR")
    ],
    "futures": [
        f"{a}{b}{c}" for a in ("CL", "NG", "ES", "GC") for b in "HMUZ" for c in ("24", "25")
    ],
    "bonds": [f"{a} {b}Y" for a in ("UST", "Bund", "JGB", "Gilt") for b in (1, 2, 5, 10, 30)],
    "pegs": [
        f"USD{a}" for a in ["HKD", "AED", "SAR", "QAR", "OMR", "BHD", "JOD", "PAB", "XCD", "BZD"]
    ],
}
# The daily volatility, the first price, and the rate of jumps for an instrument and a day.
MARKETS = {
    "stocks": (0.018, (2, 900), 2e-5),
    "biotechs": (0.04, (1, 80), 1e-3),
    "styles": (0.011, (900, 4000), 0),
    "coins": (0.045, (1e-5, 6e4), 2e-4),
    "futures": (0.02, (2, 5000), 0),
    "bonds": (0.003, (85, 115), 0),
    "pegs": (1e-4, (0.3, 8), 0),
}
SPACINGS = {"B": 1, "D": 1, "W-FRI": 5, "BME": 21}


def draw(seed):
    rng = np.random.default_rng(seed)
    kind, spacing = rng.choice(list(MARKETS)), rng.choice(list(SPACINGS))
    (volatility, (least, most), jump_rate), days = MARKETS[kind], SPACINGS[spacing]
    names = rng.permutation(NAMES[kind])[: rng.integers(4, 40)]
    shape = rng.integers(40, 1200 if days == 1 else 240), len(names)
    moves = (rng.standard_t(4, shape) + rng.standard_t(5, (shape[0], 1)) * 0.6) / 1.6
    moves *= volatility * days**0.5 * rng.uniform(0.6, 1.5, shape[1])
    moves += (rng.random(shape) < jump_rate * days) * np.clip(rng.normal(-0.2, 0.6, shape), -2, 1.5)
    levels = np.exp(rng.uniform(np.log(least), np.log(most), shape[1]))
    prices = levels * np.exp(moves if kind == "pegs" else moves.cumsum(axis=0))
    dates = pd.date_range("2001-01-01", periods=shape[0], freq=spacing)
    return kind, pd.DataFrame(prices, dates.rename(rng.choice(["Date", "date", "time"])), names)


def harm_done(seed, folder):
    """What went wrong with one draw, as a frame, a wide file or a long one; or nothing."""
    kind, prices = draw(seed)
    given = prices if seed % 3 == 0 else Path(folder, "prices.csv")
    if seed % 3 == 1:
        prices.to_csv(given)
    elif seed % 3 == 2:
        prices.melt(var_name="symbol", value_name="close", ignore_index=False).to_csv(given)
    try:
        fit = symnmf.pca(given, 1, covariance=True)
    except ValueError as error:
        return f"{kind}: {error}"
    if fit.arrays["/instruments"] != list(prices) or fit.summary["changes"]:
        return f"{kind}: {fit.summary['changes'] or 'instruments are lost'}"
    same = np.allclose(fit.arrays["/covariance"].diagonal(), prices.pct_change().var(), 1e-3, 0)
    return "" if same else f"{kind}: values are changed"


@pytest.mark.parametrize("first", [0, 40])
def test_valid_panels_are_read_as_they_are(first):
    assert [harm for seed in range(first, first + 40) if (harm := harm_done(seed, "."))] == []


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as scratch:
        harms = {seed: harm_done(seed, scratch) for seed in range(int(sys.argv[1]))}
    for seed, harm in harms.items():
        if harm:
            print(seed, harm)
    print(f"{sum(not harm for harm in harms.values())} of {len(harms)} are read as they are")
