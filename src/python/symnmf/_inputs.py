"""Frames, arrays and paths in the form that the extension module borrows."""

import os
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from ._arrow import arrow_frame
from ._frames import (
    as_in_its_file,
    counts_from_zero,
    dates_of,
    days_run_across,
    encoded,
    has_a_column_of_dates,
    has_labels_among_columns,
    headings_count,
    is_path,
    is_row_count,
    may_hold_codes,
    numbers_of,
    unmerged,
    values_of,
)
from ._native import core

NAMES_A_COLUMN = ("date_column", "ticker_column", "value_column", "where")
ACROSS = b"instruments-by-time"


def as_frame(given: Any) -> Any:
    """What pandas can hold as a DataFrame; other paths as bytes; and anything else as it is."""
    if is_path(given):
        frame = arrow_frame(given)
        return os.fsencode(given) if frame is None else frame
    if isinstance(given, pd.Series):
        return given.to_frame()
    return given.to_pandas() if hasattr(given, "to_pandas") else given  # Polars and Arrow


class Inputs:
    """The arguments of one call."""

    def __init__(self, cleanup: ExitStack, several_ranks: bool) -> None:
        self.cleanup, self.several_ranks = cleanup, several_ranks
        self.index: pd.Index | None = None  # the instruments' own labels
        self.labels: dict[str, object] = {}  # those that the table reader may find, by their text
        self.stand_ins: dict[str, str] = {}  # what messages call the frames that were written out
        self.encoding = "utf-8"  # in which the reader will take them

    def names(self, index: pd.Index) -> list[bytes]:
        self.index = index
        return encoded(index.to_numpy(object))

    def series(self, source: Any, options: dict[str, object]) -> object:
        frame = as_frame(source)
        if isinstance(frame, bytes):
            return frame
        if not isinstance(frame, pd.DataFrame):
            return "panel", [], numbers_of(frame), []
        frame = frame if is_path(source) else unmerged(frame)
        values, layout = values_of(frame), options.get("layout", b"auto")
        named, undated = not counts_from_zero(frame.columns), is_row_count(frame.index)
        if (
            has_labels_among_columns(frame, values)
            or (undated and named and has_a_column_of_dates(frame, values))
            or any(options.get(key) for key in NAMES_A_COLUMN)
            or layout == b"long"
        ):
            return self.through_reader(frame, source)
        values = numbers_of(values)
        if layout == b"auto" and self.has_a_row_an_instrument(frame, values, source):
            layout = options["layout"] = ACROSS
        if layout == ACROSS:
            dates = [] if headings_count(frame) else dates_of(frame.columns)
            return "panel", self.names(frame.index), values, dates
        panel = "panel", self.names(frame.columns), values, dates_of(frame.index)
        in_doubt = layout == b"auto" and may_hold_codes(frame.index) and not self.several_ranks
        if not named or (not in_doubt and core.reads_as_it_stands(panel, layout != b"auto")):
            return panel
        self.index = None
        return self.through_reader(frame, source)

    def has_a_row_an_instrument(self, frame: pd.DataFrame, values: np.ndarray, source: Any) -> bool:
        if isinstance(frame.columns, pd.DatetimeIndex | pd.PeriodIndex):
            return True
        if str(frame.index.name).lower() in ("permno", "ticker", "symbol", "instrument"):
            return headings_count(frame) or self.several_ranks
        if not (is_row_count(frame.index) and headings_count(frame)):
            return False
        # Parquet then has a row an instrument, and text a row a day. A frame may be of either.
        from_a_file = isinstance(frame.columns[0], str) and not self.several_ranks
        return is_path(source) or (from_a_file and days_run_across(values))

    def apart(self, several_ranks: bool) -> "Inputs":
        """For an argument whose labels are not the result's."""
        inputs = Inputs(self.cleanup, several_ranks)
        inputs.stand_ins, inputs.encoding = self.stand_ins, self.encoding
        return inputs

    def factors(self, given: Any) -> object:
        """They are whole on every rank."""
        inputs = self.apart(several_ranks=False)
        panel = inputs.series(given, {})
        return (
            unnamed(panel) if inputs.index is not None and counts_from_zero(inputs.index) else panel
        )

    def write(self, frame: pd.DataFrame, source: Any, header: bool = True) -> bytes:
        """As a temporary CSV file, for the table reader."""
        path = Path(self.cleanup.enter_context(tempfile.TemporaryDirectory()), "frame.csv")
        as_in_its_file(frame).to_csv(
            path, header=header, index=not is_row_count(frame.index), encoding=self.encoding
        )
        self.stand_ins[str(path)] = os.fsdecode(source) if is_path(source) else "the frame"
        return os.fsencode(path)

    def through_reader(self, frame: pd.DataFrame, source: Any, header: bool = True) -> bytes:
        if self.several_ranks and not is_path(source):
            raise ValueError(
                "with comm, a frame must have its labels as the index and only values in its "
                "columns; use set_index() or pivot(), or give a path"
            )
        if not is_path(source):
            whole_numbers = frame.select_dtypes("integer").to_numpy().ravel()
            self.labels = {str(x): x for x in (*pd.unique(whole_numbers), *frame.columns)}
        return self.write(frame, source, header)

    def listing(self, source: Any) -> bytes:
        """Groups, weights or pairs, in a file or in a frame whose columns have yet to be told."""
        frame = as_frame(source)
        if isinstance(frame, bytes):
            return frame
        if self.several_ranks:
            raise ValueError("with comm, give groups and weights as a Series, or in a text file")
        return self.write(frame, source)

    def matrix(self, source: Any) -> object:
        given = as_frame(source)
        if isinstance(given, bytes):
            return given
        sparse = sys.modules.get("scipy.sparse")
        if sparse and sparse.issparse(given):
            rows = given.tocsr()
            values = np.ascontiguousarray(numbers_of(rows.data[None])[0])
            starts, columns = (
                np.ascontiguousarray(rows.indptr, np.int64),
                np.ascontiguousarray(rows.indices, np.int32),
            )
            return "csr", [], rows.shape[1], starts, columns, values
        if not isinstance(given, pd.DataFrame):
            return "matrix", [], numbers_of(given), []
        links = given.shape[1] <= 4 and len(given) > 4 and not self.several_ranks
        if links or self.needs_reader(given):
            numbered = list(given.columns) == list(range(given.shape[1]))
            return self.through_reader(given, source, header=not numbered)
        names = given.index
        if len(names) == len(given.columns):
            if counts_from_zero(names):
                names = given.columns
            elif not counts_from_zero(given.columns) and encoded(names) != encoded(given.columns):
                raise ValueError(
                    "a matrix has the same names in the same order both ways; for prices or "
                    "returns, use `cluster`"
                )
        return "matrix", self.names(names), numbers_of(given), []

    def needs_reader(self, frame: pd.DataFrame) -> bool:
        """Whether a matrix's first column may name its rows."""
        if (
            not is_row_count(frame.index)
            or frame.shape[1] < 2
            or not isinstance(frame.columns[0], str)
        ):
            return False
        kind = infer_dtype(frame.iloc[:, 0])
        if kind == "integer":
            return bool(frame.iloc[:, 0].is_unique) and not self.several_ranks
        return kind not in ("floating", "boolean")

    def rectangle(self, source: Any) -> object:
        given = as_frame(source)
        if not isinstance(given, pd.DataFrame):
            return self.matrix(given)
        if self.needs_reader(given):
            return self.through_reader(given, source)
        columns = [] if counts_from_zero(given.columns) else encoded(given.columns.to_numpy(object))
        return "matrix", self.names(given.index), numbers_of(given), columns

    def beside(self, given: Any) -> object:
        """A matrix that goes with the input."""
        inputs = self.apart(self.several_ranks)
        matrix = b"" if given is None else inputs.rectangle(given)
        return (
            unnamed(matrix)
            if inputs.index is not None and counts_from_zero(inputs.index)
            else matrix
        )


def unnamed(given: Any) -> object:
    return given[0], [], *given[2:]
