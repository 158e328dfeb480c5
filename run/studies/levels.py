"""How much of next year's co-movement each grouping explains, for each NAME_prices.csv with a
NAME_sectors.csv in a folder. Clusters are fitted on three years, and the figures are means over the
years that follow."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import cut_tree, linkage
from sklearn.metrics import adjusted_rand_score

from harness import Lab, Rows

FITTED, SCORED = 756, 252


def residual_ranks(prices: pd.DataFrame) -> np.ndarray:
    """A unit row for each instrument, with the market taken out."""

    def unit(x: np.ndarray) -> np.ndarray:
        return x / np.linalg.norm(x, axis=-1, keepdims=True)

    ranks = prices.pct_change(fill_method=None).iloc[1:].rank()
    z = unit((ranks - ranks.mean()).fillna(0).to_numpy().T)
    market = unit(z.sum(0))
    return unit(z - np.outer(z @ market, market))


def explained(z: np.ndarray, labels: np.ndarray) -> float:
    """The mean of r·|r|, for each instrument's correlation r with the rest of its group."""
    rest = (labels[:, None] == labels) @ z - z
    r = np.sum(z * rest, axis=1) / np.maximum(np.linalg.norm(rest, axis=1), 1e-6)
    return float(np.mean(r * np.abs(r)))


def study(lab: Lab, folder: Path) -> Rows:
    for path in sorted(folder.glob("*_sectors.csv")):
        whole = pd.read_csv(str(path).replace("_sectors", "_prices")).select_dtypes("number")
        whole = whole[2 * whole.count(axis=1) > whole.count(axis=1).max() / 2]
        sectors = pd.read_csv(path, index_col=0, keep_default_na=False).iloc[:, -1]
        years = []
        for end in range(FITTED, len(whole) - SCORED, SCORED):
            prices = whole.iloc[end - FITTED : end + SCORED + 1]
            prices = prices.loc[:, prices.notna().mean() > 0.95]
            prices.iloc[: FITTED + 1].to_csv(fitted := lab.work / "fitted.csv", index=False)
            known, z = sectors[prices.columns].to_numpy(), residual_ranks(prices.iloc[FITTED:])
            year = {"sectors": explained(z, known)}
            for name in ("auto", "finest"):
                year[f"k, {name}"] = lab.run("cluster", fitted, "--k", name)["k"]
                labels = lab.table("labels").cluster.to_numpy()
                year[name] = explained(z, labels)
                year[f"sector ARI, {name}"] = adjusted_rand_score(known, labels)
            tree = linkage(residual_ranks(prices.iloc[: FITTED + 1]), "ward")
            year["Ward at that k"] = explained(z, cut_tree(tree, int(year["k, finest"])).ravel())
            years.append(year)
        means = pd.DataFrame(years).mean()
        yield {
            "market": path.name.removesuffix("_sectors.csv"),
            **means,
            "finest over sectors": means.finest / means.sectors,
        }
