"""The real markets with sectors that docs/markets.md names, for studies that use the package."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

import symnmf

FILES = {
    "S&P 500, 2007–2016": "loggle_2007_2016",
    "S&P 500, 2003–2007": "huge_2003_2007",
    "NSE, 2019–2025": "india_nifty750_2019_2025",
}
YEAR = 252


@dataclass
class Market:
    name: str
    returns: pd.DataFrame  # with splits divided out, and rows numbered from 0
    prices: pd.DataFrame
    sectors: pd.Series

    @property
    def k(self) -> int:
        return int(self.sectors.nunique())

    def window(self, end: int, ahead: int) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The year before a day and the days from it, of the stocks that traded through that year."""
        past = self.returns.iloc[end - YEAR : end]
        listed = past.columns[(past.count() >= YEAR - 3) & ((past.abs() > 0).sum() >= YEAR / 2)]
        return past[listed].fillna(0), self.returns.iloc[end : end + ahead][listed].fillna(0)


def residuals(returns: pd.DataFrame) -> np.ndarray:
    """Unit rows of ranks, less the market."""
    ranks = returns.rank(pct=True).sub(returns.rank(pct=True).mean()).fillna(0).to_numpy().T
    ranks = ranks / np.linalg.norm(ranks, axis=1, keepdims=True)
    market = ranks.mean(0)
    rows = ranks - np.outer(ranks @ market / (market @ market), market)
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def markets(folder: Path) -> list[Market]:
    found = []
    for name, stem in FILES.items():
        prices = pd.read_csv(folder / f"{stem}_prices.csv").select_dtypes("number")
        sectors = pd.read_csv(folder / f"{stem}_sectors.csv", index_col=0).iloc[:, 0]
        returns = prices.pct_change()
        for split in symnmf.cluster(prices, 2).table("splits").itertuples():
            returns.loc[split.date, split.instrument] = split.split / split.ratio - 1
        returns = returns.iloc[1:].reset_index(drop=True)
        found.append(Market(name, returns, prices, sectors[prices.columns]))
    return found
