"""What all results share: the files of a folder, as pandas objects that are made when asked for."""

import io
import json
import os
import tempfile
from collections.abc import Iterable
from functools import cached_property
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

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
    "group",
    "scenario",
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
        with turn:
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
