"""Small synthetic markets with the traits of real ones: unequal groups, gaps and stale prices."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score

Market = tuple[pd.DataFrame, pd.Series]


def market(
    rng: np.random.Generator, sizes: Sequence[int], share: float | list[float], days: int = 1000
) -> Market:
    """Prices and groups. A quarter of the variance is a GARCH market, and `share` the own group."""
    groups = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    own, n = np.broadcast_to(share, len(sizes))[groups], len(groups)
    common, variance = rng.standard_normal(days), 1.0
    for t in range(days):
        common[t] *= np.sqrt(variance)
        variance = 0.02 + 0.08 * common[t] ** 2 + 0.9 * variance
    returns = (
        0.5 * rng.uniform(0.7, 1.3, n) * common[:, None]
        + np.sqrt(own)
        * rng.uniform(0.7, 1.3, n)
        * rng.standard_normal((days, len(sizes)))[:, groups]
        + np.sqrt((0.75 - own) * 0.6) * rng.standard_t(5, (days, n))
    )
    names = [f"S{i:04}" for i in range(n)]
    prices = 100 * np.exp(np.vstack([np.zeros(n), np.cumsum(0.015 * returns, 0)]))
    dates = pd.bdate_range("2012-01-02", periods=days + 1, name="date")
    return pd.DataFrame(prices, dates, names), pd.Series(groups, names)


def unequal(rng: np.random.Generator, times: int = 1) -> Market:
    sizes = [1200, 600, 400, 300, 200, 150, 80, 40, 25, 5]
    return market(rng, [times * size for size in sizes], [0.2] * 9 + [0.5])


def tight_and_loose(rng: np.random.Generator) -> Market:
    return market(rng, [100] * 10, [0.5] * 3 + [0.04] * 7)


def many_small(rng: np.random.Generator, times: int = 1) -> Market:
    return market(rng, [20 * times] * 100, 0.3)


def late_and_delisted(rng: np.random.Generator) -> Market:
    prices, groups = market(rng, [100] * 10, 0.15)
    prices.iloc[:800, :250] = np.nan
    prices.iloc[250:, 250:400] = np.nan
    return prices, groups


def stale(rng: np.random.Generator) -> Market:
    """Two names in five repeat their last price on 80% of days."""
    prices, groups = market(rng, [100] * 10, 0.2)
    idle = (rng.random(prices.shape) < 0.8) & (np.arange(1000) < 400)
    idle[0] = False
    return prices.mask(idle).ffill(), groups


def with_outsiders(rng: np.random.Generator) -> Market:
    """Group -1 follows the market and nothing else."""
    prices, groups = market(rng, [100] * 10 + [500], [0.2] * 10 + [0.0])
    return prices, groups.replace(10, -1)


def dominant(rng: np.random.Generator) -> Market:
    return market(rng, [1500, 100, 100, 100, 50, 50, 30, 20], 0.2)


def rolling(rng: np.random.Generator) -> Market:
    """No name lives for more than 300 of the 1,000 days."""
    prices, groups = market(rng, [100] * 8, 0.2)
    age = np.arange(len(prices))[:, None] - rng.integers(-100, 800, len(groups))
    return prices.where((age >= 0) & (age <= 300)), groups


def late_sector(rng: np.random.Generator) -> Market:
    """One whole group lists for the last 200 days only."""
    prices, groups = market(rng, [100] * 8, 0.2)
    prices.iloc[:800, np.flatnonzero(groups == 0)] = np.nan
    return prices, groups


def power_law(rng: np.random.Generator) -> Market:
    """The planted `sectors` model, with 24 sizes in proportion to 1 / rank^1.5."""
    weights = np.arange(1, 25) ** -1.5
    sizes = np.round(3000 * weights / weights.sum()).astype(int)
    groups = rng.permutation(np.repeat(np.arange(24), sizes))
    n, days = len(groups), 2000

    def signed_pareto(index: float, *shape: int) -> np.ndarray:
        return rng.choice([-1, 1], shape) * rng.random(shape) ** (-1 / index)

    sectors = signed_pareto(1.4, days, 24)
    second = (rng.random(n) < 0.1) * rng.uniform(0.3, 0.7, n)
    returns = (
        rng.uniform(0.1, 0.2, n) * rng.standard_normal((days, 1))
        + rng.uniform(0.5, 1.5, n) * sectors[:, groups]
        + second * sectors[:, (groups + rng.integers(1, 24, n)) % 24]
        + 0.2 * signed_pareto(3, days, n)
    )
    limit = np.quantile(np.abs(returns[:, :256]), 0.999)
    names = [f"S{i:04}" for i in range(n)]
    return pd.DataFrame(returns.clip(-limit, limit), columns=names), pd.Series(groups, names)


def scores(groups: np.ndarray, members: pd.DataFrame) -> dict[str, float]:
    """From members.csv. An unlabelled member is a cluster of its own, and so counts as wrong."""
    inside = groups >= 0
    labels = np.where(members.cluster < 0, -1 - np.arange(len(groups)), members.cluster)
    table = pd.crosstab(groups[inside], labels[inside]).to_numpy()
    f1 = (2 * table / (table.sum(1)[:, None] + table.sum(0))).max(1)
    flagged = members["flags"].str.contains("outsider").to_numpy()
    return {
        "ari": adjusted_rand_score(groups[inside], labels[inside]),
        "least_f1": f1[table.sum(1) >= 20].min(),
        "members_flagged": flagged[inside].mean(),
        "outsiders_flagged": 1.0 if inside.all() else flagged[~inside].mean(),
    }


MARKETS: dict[str, Callable[[np.random.Generator], Market]] = {
    make.__name__: make
    for make in (
        unequal,
        tight_and_loose,
        many_small,
        late_and_delisted,
        stale,
        with_outsiders,
        dominant,
        rolling,
        late_sector,
        power_law,
    )
}
