"""Writes the synthetic files in inputs/ that the manual's examples use."""

import numpy as np
import pandas as pd

from distributions import draw
from harness import DECKS
from spz_files import write_sparse

INDUSTRIES = {
    "Energy": ("OIL", "GAS", "RIG"),
    "Financials": ("BNK", "INS", "BRO"),
    "Health": ("PHA", "BIO", "MED"),
    "Technology": ("SFT", "CHP", "NET"),
}
STOCKS_OF_AN_INDUSTRY = 6


def main() -> None:
    """Stocks follow the market, their sector and their industry. The market falls in March 2020."""
    rng = np.random.default_rng(0)
    days = pd.bdate_range("2018-01-02", "2020-03-16", name="date")
    market = rng.normal(0.0004, 0.008, len(days))
    market[-6:] = -0.07, 0.04, -0.04, -0.09, 0.07, -0.11
    returns, sectors = {}, {}
    for sector, industries in INDUSTRIES.items():
        of_sector = rng.normal(0, 0.0045, len(days))
        for industry in industries:
            common = of_sector + rng.normal(0, 0.0042, len(days))
            for number in range(1, STOCKS_OF_AN_INDUSTRY + 1):
                own = rng.normal(0, 0.01, len(days))
                returns[f"{industry}{number}"] = rng.uniform(0.7, 1.3) * market + common + own
                sectors[f"{industry}{number}"] = sector
    prices = (1 + pd.DataFrame(returns, days)).cumprod() * rng.uniform(30, 90, len(returns))
    prices.to_csv(DECKS / "prices.csv", float_format="%.2f")
    by_ticker = pd.Series(sectors, name="sector").rename_axis("ticker")
    by_ticker.to_csv(DECKS / "sectors.csv")
    weights = pd.Series(rng.integers(1, 10, len(by_ticker)), by_ticker.index, name="weight")
    (weights / weights.sum()).to_csv(DECKS / "index.csv", float_format="%.5f")
    held = weights[::6]
    (held / held.sum()).to_csv(DECKS / "holdings.csv", float_format="%.4f")
    write_sparse(DECKS / "counts.spz", draw("nb", (150, 200)).a.astype(int), width=64)


if __name__ == "__main__":
    main()
