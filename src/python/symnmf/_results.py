"""The result of each command."""

import json
import os
from functools import cached_property
from typing import Any, Unpack

import numpy as np
import pandas as pd

from ._native import core, turn
from ._options import Holdings, PortfolioOptions
from ._result import Drawn, Parts, Result, times_of


class Assignment(Result):
    """What `assign` finds."""

    @property
    def k(self) -> int:
        return int(self.summary["k"])

    @cached_property
    def labels(self) -> pd.Series:
        """Each instrument's cluster, or -1 if it was left out."""
        return self._series("/labels", "cluster")

    @property
    def groups(self) -> dict[Any, list[str]]:
        """Each instrument's cluster as ["cluster_0"], which is how skfolio takes `groups`."""
        return {
            name: [f"cluster_{c}" if c >= 0 else "no_cluster"] for name, c in self.labels.items()
        }

    @cached_property
    def margins(self) -> pd.Series:
        """Each instrument's lead over its runner-up: 0 is a tie."""
        return self._series("/margins", "margin")

    @cached_property
    def members(self) -> pd.DataFrame:
        """Each instrument's cluster, runner-up, strength, confidence, sector and flags."""
        return self.table("members").set_index("instrument")


class Clusters(Assignment, Drawn):
    """What `cluster` and `factor` find. Clusters are numbered by size."""

    @cached_property
    def loadings(self) -> pd.DataFrame:
        """H, with a column a cluster."""
        return self._by_instrument("/H").rename_axis(columns="cluster")

    @cached_property
    def confidence(self) -> pd.Series:
        """The share of refits that give each instrument the same label. It needs `resamples`."""
        if "/confidence" not in self.arrays:
            raise ValueError("this result has no confidence; give resamples=24 to `cluster`")
        return self._series("/confidence", "confidence")

    @cached_property
    def profiles(self) -> pd.DataFrame:
        """Each cluster's name, sector and stability. It needs `truth` or `resamples`."""
        return self.table("cluster_profiles").set_index("cluster")

    @cached_property
    def clusters(self) -> pd.DataFrame:
        """Each cluster's size, cohesion and leading members."""
        return self.table("clusters").set_index("cluster")

    @cached_property
    def factor_returns(self) -> pd.DataFrame:
        """The mean return of each cluster's members, by date. Only `cluster` has them."""
        return self._by_date("/factor_returns").rename_axis(columns="cluster")

    def linkage(self) -> np.ndarray:
        """A tree of the instruments, in the format of `scipy.cluster.hierarchy.linkage`.

        Leaves are numbered as `instruments`. The members of each cluster are joined first, and then
        the clusters, so that cutting the tree into `labels.nunique()` groups gives `labels`. The
        instruments that were left out form one group, which is joined last.
        """
        from ._linkage import linkage_of  # SciPy is slow to import

        return linkage_of(self.arrays["/H"], self.arrays["/labels"])


class Portfolio(Drawn):
    """What `portfolio` finds. With several funds, each table is indexed by the fund first."""

    def _keyed(self, name: str, key: str) -> pd.DataFrame:
        table = self.table(name)
        return table.set_index(["portfolio", key] if "portfolio" in table else key)

    @cached_property
    def funds(self) -> pd.DataFrame:
        """A row for each fund, with its volatility, value at risk and the other single numbers."""
        funds = self.summary.get("portfolios") or {"portfolio": self.summary["portfolio"]}
        table = pd.DataFrame.from_dict(funds, orient="index")
        return table.drop(columns=["factor_exposures", "exposures", "scenarios"], errors="ignore")

    @cached_property
    def by_position(self) -> pd.DataFrame:
        """Each position's contribution to the volatility and to the expected shortfall."""
        return self._keyed("risk_by_position", "instrument")

    @cached_property
    def by_cluster(self) -> pd.DataFrame:
        """The contributions to the volatility, summed by cluster."""
        return self._keyed("risk_by_cluster", "cluster")

    @cached_property
    def by_group(self) -> pd.DataFrame:
        """The same, summed by the groups of `group_by`."""
        return self._keyed("risk_by_group", "group")

    @cached_property
    def by_factor(self) -> pd.DataFrame:
        """Each factor's exposure and contribution, and last the specific risk."""
        return self._keyed("risk_by_factor", "factor")

    @cached_property
    def scenarios(self) -> pd.DataFrame:
        """The return under each `scenario` and `shock`."""
        return self._keyed("scenarios", "scenario")

    @cached_property
    def worst_days(self) -> pd.DataFrame:
        """The largest losses that the holdings would have made, and each cluster's part."""
        return self._keyed("worst_days", "date")


class Risk(Clusters, Portfolio):
    """What `risk` finds: clusters, and a model of the covariance per period of the input."""

    @cached_property
    def exposures(self) -> pd.DataFrame:
        return self._by_instrument("/exposures", pd.Index(self.arrays["/factors"], name="factor"))

    @cached_property
    def factor_covariance(self) -> pd.DataFrame:
        factors = self.exposures.columns
        return pd.DataFrame(self.arrays["/factor_covariance"], factors, factors, copy=True)

    @cached_property
    def specific_variance(self) -> pd.Series:
        return self._series("/specific_variance", "specific_variance")

    def portfolio(
        self, holdings: Holdings, *, comm: Any = None, **options: Unpack[PortfolioOptions]
    ) -> Portfolio:
        """The risk of some holdings under this model. See `symnmf.portfolio`."""
        from ._tasks import portfolio

        return portfolio(holdings, self, comm=comm, **options)

    def covariance(self) -> pd.DataFrame:
        """The n × n matrix, which the model itself never forms."""
        exposures = self.arrays["/exposures"].astype(float)
        common = exposures @ self.arrays["/factor_covariance"] @ exposures.T
        whole = (common + common.T) / 2 + np.diag(self.arrays["/specific_variance"])
        return pd.DataFrame(whole, self.instruments, self.instruments)

    @cached_property
    def model_returns(self) -> pd.DataFrame:
        """By date and factor, so that returns = model_returns @ exposures.T + residuals."""
        return self._by_date("/model_returns").set_axis(self.exposures.columns, axis=1)

    @cached_property
    def residuals(self) -> pd.DataFrame:
        """By date and instrument, and NaN where there is no return."""
        return self._by_instrument("/residuals", self.model_returns.index).T

    @cached_property
    def backtest(self) -> pd.DataFrame:
        """With `backtest=True`, the bias and the breaches by year and portfolio."""
        return self.table("backtest").set_index(["year", "portfolio"])

    @cached_property
    def backtest_days(self) -> pd.DataFrame:
        """Each day's return, with the volatility and the value at risk that were forecast for it."""
        return self.table("backtest_days").set_index(["date", "portfolio"])


class Timeline(Drawn):
    """What `monitor` finds."""

    @cached_property
    def labels(self) -> dict[str, pd.DataFrame]:
        """For each measure, the clusters by window and instrument."""
        ends = times_of(self.arrays["/window_end"], "window_end")
        return {
            measure: pd.DataFrame(
                self.arrays[f"/{measure}/labels"], ends, self.instruments, copy=True
            )
            for measure in self.summary["measures"]
        }

    @cached_property
    def signals(self) -> pd.DataFrame:
        """A row for each window and measure, with its alarms."""
        return self.table("signals")

    @cached_property
    def episodes(self) -> pd.DataFrame:
        """Runs of windows with the same alarm."""
        return self.table("episodes").set_index("episode")

    @cached_property
    def events(self) -> pd.DataFrame:
        """Episodes merged across short gaps and measures, the most severe first."""
        return self.table("events").set_index("event")

    @cached_property
    def alarms(self) -> pd.DataFrame:
        """Each alarm that any run in the output folder has shown for its last day."""
        return self.table("alarms")


class Components(Result):
    """What `pca` finds."""

    @cached_property
    def components(self) -> pd.DataFrame:
        return self._by_instrument("/components").rename_axis(columns="component")

    @cached_property
    def scores(self) -> pd.DataFrame:
        return self._by_date("/scores").rename_axis(columns="component")

    @cached_property
    def explained_variance(self) -> pd.Series:
        return pd.Series(self.arrays["/explained_variance"], copy=True).rename_axis("component")


class OfRectangle(Drawn):
    """A result with names both ways. `instruments` are the rows."""

    def __init__(
        self, parts: Parts, index: pd.Index | None = None, columns: pd.Index | None = None
    ) -> None:
        super().__init__(parts, index)
        found = self._names("/columns")
        self.columns = found if columns is None else pd.Index(columns)[-len(found) :]


class Factors(OfRectangle):
    """What `nmf` finds: the matrix is about `(W * d) @ H`."""

    @cached_property
    def W(self) -> pd.DataFrame:
        return self._by_instrument("/W").rename_axis(columns="factor")

    @cached_property
    def d(self) -> pd.Series:
        return pd.Series(self.arrays["/d"], copy=True).rename_axis("factor")

    @cached_property
    def H(self) -> pd.DataFrame:
        return pd.DataFrame(self.arrays["/H"], self.d.index, self.columns, copy=True)

    @cached_property
    def stability(self) -> pd.Series:
        """How closely the other restarts found each factor, from 0 to 1. It needs `restarts`."""
        if "/stability" not in self.arrays:
            raise ValueError("this result has no stability; give restarts=10 to `nmf`")
        return pd.Series(self.arrays["/stability"], self.d.index, name="stability", copy=True)

    @cached_property
    def dispersion(self) -> float | pd.Series:
        """φ under a Tweedie loss, or each row's r under "nb" and θ under "gp"."""
        if "/dispersion" in self.arrays:
            return self._series("/dispersion", "dispersion")
        if "dispersion" not in self.summary:
            raise ValueError("the loss of this result has no dispersion")
        return float(self.summary["dispersion"] or np.nan)

    @cached_property
    def labels(self) -> pd.Series:
        """Each row's leaf. It needs `hierarchy`."""
        if "/labels" not in self.arrays:
            raise ValueError("this result has no labels; give hierarchy=True to `nmf`")
        return self._series("/labels", "cluster")


class Triplets(OfRectangle):
    """What `svd` finds: the matrix is about `(U * singular_values) @ V.T`."""

    @cached_property
    def U(self) -> pd.DataFrame:
        return self._by_instrument("/U").rename_axis(columns="factor")

    @cached_property
    def singular_values(self) -> pd.Series:
        return pd.Series(self.arrays["/singular_values"], copy=True).rename_axis("factor")

    @cached_property
    def V(self) -> pd.DataFrame:
        return pd.DataFrame(self.arrays["/V"], self.columns, self.U.columns, copy=True)


class Exposures(Result):
    """What `regress` finds."""

    @cached_property
    def exposures(self) -> pd.DataFrame:
        return self._by_instrument("/exposures", pd.Index(self.arrays["/factors"], name="factor"))

    @cached_property
    def intercepts(self) -> pd.Series:
        return self._series("/intercepts", "intercept")

    @cached_property
    def r_squared(self) -> pd.Series:
        return self._series("/r_squared", "r_squared")

    @cached_property
    def labels(self) -> pd.Series:
        """Each instrument's cluster, where the factors were clusters."""
        return self.table("labels").set_index("instrument")["cluster"]


def load(folder: str | os.PathLike[str]) -> Any:
    """Reads a folder that the program or `save` wrote, in this release or an earlier one.

    It gives the class that the command's function does.
    """
    with turn:
        parts = core.load(os.fsencode(folder))
    kinds = {
        "cluster": Clusters,
        "factor": Clusters,
        "risk": Risk,
        "portfolio": Portfolio,
        "assign": Assignment,
        "monitor": Timeline,
        "pca": Components,
        "nmf": Factors,
        "svd": Triplets,
        "regress": Exposures,
    }
    return kinds.get(json.loads(parts[0])["command"], Result)(parts)
