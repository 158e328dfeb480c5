"""Results, as pandas objects that are made when they are first asked for."""

import io
import json
import os
import tempfile
from collections.abc import Iterable
from functools import cached_property
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ._keywords import errors_in_keywords
from ._native import core, require_one_mpi, turn
from .report.cells import FORMULA_GUARD

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from .report.page import Page

Parts = tuple[bytes, dict[str, Any], dict[str, bytes]]
TEXT_COLUMNS = [
    "instrument",
    "column",
    "sector",
    "flags",
    "leading_members",
    "measure",
    "kind",
    "alarm",
    "detail",
    "name",
    "factor",
    "portfolio",
    "fall_days",
    "measures",
    "episodes",
    "instruments",
]
TIME_COLUMNS = ["window_end", "start", "end", "peak", "date"]


def times_of(texts: Iterable[object], name: str) -> pd.Index:
    """Dates, or counts of observations where the input had no dates."""
    index = pd.Index([str(text) for text in texts], name=name, dtype=object)
    if index.str.isdigit().all():
        return index.astype(int)
    return index if index.str.isdigit().any() else pd.DatetimeIndex(index)


class Result:
    """All that the command would write into its folder. It can be pickled."""

    def __init__(self, parts: Parts, index: pd.Index | None = None) -> None:
        self._parts, self._index = parts, index

    @cached_property
    def summary(self) -> dict[str, Any]:
        """The fields of summary.json, `warnings` and `seconds` among them."""
        return dict(json.loads(self._parts[0]))

    @cached_property
    def arrays(self) -> dict[str, Any]:
        """The datasets of result.h5, by names such as "/H"."""
        return {
            name: self._texts(name) if isinstance(values, list) else values
            for name, values in self._parts[1].items()
        }

    @cached_property
    def instruments(self) -> pd.Index:
        """Tickers in input order, or numbers from 0."""
        if self._index is not None:
            return self._index.to_flat_index().rename("instrument")
        return self._names("/instruments").rename("instrument")

    def table(self, name: str) -> pd.DataFrame:
        """One of the folder's CSV files, such as "splits"."""
        tables = {file.removesuffix(".csv"): text for file, text in self._parts[2].items()}
        if (text := tables.get(name.removesuffix(".csv"))) is None:
            raise ValueError(f"this result has no table '{name}'; it has {', '.join(tables)}")
        frame = pd.read_csv(
            io.BytesIO(text), dtype=str, keep_default_na=False, encoding_errors="replace"
        )
        for column in frame:
            if column in TEXT_COLUMNS:
                frame[column] = frame[column].str.replace(FORMULA_GUARD, "", regex=True)
            else:
                frame[column] = (
                    times_of(frame[column], column)
                    if column in TIME_COLUMNS
                    else pd.to_numeric(frame[column])
                )
        if "instrument" in frame:
            own = dict(zip(self.arrays["/instruments"], self.instruments, strict=True))
            frame["instrument"] = frame["instrument"].map(own)
        return frame

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Writes the folder that the command would. Any rank may call it, or all."""
        require_one_mpi(None)
        with turn, errors_in_keywords():
            core.save(self._parts, os.fsencode(folder))

    def __repr__(self) -> str:
        facts = (
            f"{key}={self.summary[key]}" for key in ("n", "k", "converged") if key in self.summary
        )
        return f"<symnmf.{type(self).__name__}: {', '.join(facts)}>"

    def _texts(self, dataset: str) -> list[str]:
        return [text.decode(errors="replace") for text in self._parts[1][dataset]]

    def _names(self, dataset: str) -> pd.Index:
        names = self._texts(dataset) if dataset in self._parts[1] else []
        numbered = all(name == str(i) for i, name in enumerate(names))
        return pd.Index(range(len(names)) if numbered else names)

    def _series(self, dataset: str, name: str) -> pd.Series:
        return pd.Series(self._parts[1][dataset], self.instruments, name=name, copy=True)

    def _by_instrument(self, dataset: str, columns: pd.Index | None = None) -> pd.DataFrame:
        return pd.DataFrame(self.arrays[dataset], self.instruments, columns, copy=dataset != "/S")

    def _by_date(self, dataset: str) -> pd.DataFrame:
        if dataset not in self.arrays:
            raise ValueError(f"this result has no {dataset[1:]}")
        dates = times_of(self.arrays["/dates"], "date") if "/dates" in self.arrays else None
        return pd.DataFrame(self.arrays[dataset], dates, copy=True)


class Drawn(Result):
    """A result that has a report, and shows it in a notebook."""

    def _page(self) -> "Page":
        from .report.pages import page_of

        with tempfile.TemporaryDirectory() as folder:
            self.save(folder)
            return page_of(Path(folder))

    def figures(self) -> "dict[str, Figure]":
        """The report's matplotlib figures, by name."""
        return self._page().figures

    def report(self) -> str:
        """The report, as an HTML page that needs no other file."""
        return self._page().html()

    def _repr_html_(self) -> str:
        return f'<iframe sandbox="allow-scripts" srcdoc="{escape(self.report())}" style="width: 100%; height: 46em; border: 0; background: white"></iframe>'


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


class Risk(Clusters):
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

    def covariance(self) -> pd.DataFrame:
        """The n × n matrix, which the model itself never forms."""
        exposures = self.arrays["/exposures"].astype(float)
        common = exposures @ self.arrays["/factor_covariance"] @ exposures.T
        whole = (common + common.T) / 2 + np.diag(self.arrays["/specific_variance"])
        return pd.DataFrame(whole, self.instruments, self.instruments)

    @cached_property
    def by_position(self) -> pd.DataFrame:
        """Each position's contribution to the volatility of `portfolio`."""
        return self.table("risk_by_position").set_index("instrument")

    @cached_property
    def by_cluster(self) -> pd.DataFrame:
        """The same, summed by cluster."""
        return self.table("risk_by_cluster").set_index("cluster")

    @cached_property
    def model_returns(self) -> pd.DataFrame:
        """By date and factor, so that returns = model_returns @ exposures.T + residuals."""
        return self._by_date("/model_returns").set_axis(self.exposures.columns, axis=1)

    @cached_property
    def residuals(self) -> pd.DataFrame:
        """By date and instrument, and NaN where there is no return."""
        return self._by_instrument("/residuals", self.model_returns.index).T

    @cached_property
    def worst_days(self) -> pd.DataFrame:
        """The largest losses that `portfolio` would have made, and each cluster's part."""
        return self.table("worst_days").set_index("date")

    @cached_property
    def backtest(self) -> pd.DataFrame:
        """With `backtest=True`, the bias and the breaches by year and portfolio."""
        return self.table("backtest").set_index(["year", "portfolio"])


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
    with turn, errors_in_keywords():
        parts = core.load(os.fsencode(folder))
    kinds = {
        "cluster": Clusters,
        "factor": Clusters,
        "risk": Risk,
        "assign": Assignment,
        "monitor": Timeline,
        "pca": Components,
        "nmf": Factors,
        "svd": Triplets,
        "regress": Exposures,
    }
    return kinds.get(json.loads(parts[0])["command"], Result)(parts)
