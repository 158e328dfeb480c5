"""Frames, arrays and paths in the form that the extension module borrows."""

import os
import sys
from typing import Any

import numpy as np
import pandas as pd

from ._frames import (
    arrow_frame,
    counts_from_zero,
    encoded,
    is_path,
    numbers_its_rows,
    numbers_of,
    table_of,
    texts_of,
)

ACROSS = b"instruments-by-time"


def as_frame(given: Any) -> Any:
    """Converts Parquet, Polars and Arrow to a DataFrame, and any other path to bytes."""
    if is_path(given):
        frame = arrow_frame(given)
        return os.fsencode(given) if frame is None else frame
    if isinstance(given, pd.Series):
        return given.to_frame()
    return given.to_pandas() if hasattr(given, "to_pandas") else given  # Polars and Arrow


class Inputs:
    """The arguments of one call. With `shared`, each rank gives its own part of a frame."""

    def __init__(self, shared: bool, tables: dict[bytes, object], name: str = "the frame") -> None:
        self.shared, self.tables, self.name = shared, tables, name
        self.index: pd.Index | None = None  # the instruments' own labels, if they are known
        self.lent: pd.DataFrame | None = None  # or else the frame in which the reader finds them

    def names(self, index: pd.Index) -> list[bytes]:
        self.index = index
        return encoded(index.tolist())

    def table(self, source: Any, frame: Any = None) -> bytes:
        """Returns a path, or the name under which the table reader can borrow the frame."""
        frame = as_frame(source) if frame is None else frame
        if isinstance(frame, bytes):
            return frame
        # Headings "0", "1" and so on may have come from text or from Parquet, which differ.
        usual = "time-by-instruments" if counts_from_zero(frame.columns) else "auto"
        name = os.fsencode(source if is_path(source) else self.name)
        self.tables[name] = table_of(frame, ACROSS.decode() if is_path(source) else usual)
        self.lent = frame
        return name

    def labels_of(self, names: list[bytes]) -> pd.Index | None:
        """Maps the names that the reader found back to the frame's own labels."""
        if self.lent is None or not names:
            return None
        axes = [self.lent.columns, self.lent.index]
        for axis in axes:
            if len(axis) == len(names) and encoded(axis.tolist()) == names:
                return None if counts_from_zero(axis) else axis
        if not all(name.isdigit() for name in names):
            return None
        keys = [axis.get_level_values(level) for axis in axes for level in range(axis.nlevels)]
        keys += [column for _, column in self.lent.select_dtypes("integer").items()]
        numbers = pd.Index([int(name) for name in names])
        return numbers if any(numbers.isin(key).all() for key in keys) else None

    def series(self, source: Any, options: dict[str, object]) -> object:
        frame = as_frame(source)
        if not isinstance(frame, pd.DataFrame | bytes):
            return "panel", [], numbers_of(frame), []
        if isinstance(frame, bytes) or is_path(source) or not self.shared:
            return self.table(source, frame)
        if frame.index.nlevels + frame.columns.nlevels > 2 or not is_numeric(frame):
            raise ValueError(
                "with comm, a frame must have its labels as the index and only values in its "
                "columns; use set_index() or pivot(), or give a path"
            )
        if isinstance(frame.columns, pd.DatetimeIndex | pd.PeriodIndex):
            options["layout"] = ACROSS
        days, names = frame.axes[:: -1 if options.get("layout") == ACROSS else 1]
        dates = [] if numbers_its_rows(days) else texts_of(days)
        return "panel", self.names(names), numbers_of(frame), dates

    def matrix(self, source: Any, square: bool) -> object:
        given = as_frame(source)
        sparse = sys.modules.get("scipy.sparse")
        if sparse and sparse.issparse(given):
            rows = given.tocsr()
            values = np.ascontiguousarray(numbers_of(rows.data[None])[0])
            starts = np.ascontiguousarray(rows.indptr, np.int64)
            columns = np.ascontiguousarray(rows.indices, np.int32)
            return "csr", [], rows.shape[1], starts, columns, values
        if not isinstance(given, pd.DataFrame | bytes):
            return "matrix", [], numbers_of(given), []
        # Integer columns may hold the names of rows or nodes, so the table reader must judge them.
        if isinstance(given, bytes) or not is_numeric(given, "fiub" if self.shared else "fb"):
            return self.table(source, given)
        if given.index.nlevels > 1 and not self.shared:
            return self.table(source, given)
        names, columns = given.index, [] if counts_from_zero(given.columns) else given.columns
        if square and len(names) == len(columns):
            if counts_from_zero(names):
                names = given.columns
            elif encoded(names) != encoded(columns):
                raise ValueError(
                    "a matrix has the same names in the same order both ways; for prices or "
                    "returns, use `cluster`"
                )
        return "matrix", self.names(names), numbers_of(given), [] if square else encoded(columns)

    def beside(self, given: Any, name: str) -> object:
        """Converts a matrix that accompanies the input, such as a mask."""
        inputs = Inputs(self.shared, self.tables, name)
        matrix = b"" if given is None else inputs.matrix(given, square=False)
        numbered = inputs.index is not None and counts_from_zero(inputs.index)
        return unnamed(matrix) if numbered else matrix


def is_numeric(frame: pd.DataFrame, kinds: str = "fiub") -> bool:
    return all(dtype.kind in kinds for dtype in frame.dtypes)


def unnamed(given: Any) -> object:
    return given[0], [], *given[2:]
