"""Frames, arrays and paths in the form that the extension module borrows."""

import os
import re
import sys
import tempfile
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_any_real_numeric_dtype, is_integer_dtype

DATE_HEADING = re.compile(r".*(date|dt|day|month|period|time|timestamp|yyyymm)", re.IGNORECASE)
NAMES_A_COLUMN = ("date_column", "ticker_column", "value_column", "where")


def is_path(value: object) -> bool:
    return isinstance(value, str | bytes | os.PathLike)


def encoded(labels: Iterable[object]) -> list[bytes]:
    return [str(label).encode("utf-8", "surrogateescape") for label in labels]


def counts_from_zero(index: pd.Index) -> bool:
    return isinstance(index, pd.RangeIndex) and index.start == 0 and index.step == 1


def values_of(frame: pd.DataFrame) -> np.ndarray:
    values: np.ndarray = frame.to_numpy()
    return np.where(frame.isna(), np.nan, values) if values.dtype == object else values


def numbers_of(values: Any) -> np.ndarray:
    """The values themselves where they are FP32 or FP64, however they are strided."""
    if isinstance(values, pd.DataFrame):
        values = values_of(values)
    if np.ma.isMaskedArray(values):
        values = values.astype(float).filled(np.nan)
    array = np.asarray(values)
    if array.ndim != 2 or array.dtype.kind not in "fiubO":
        raise ValueError(
            f"expected a path or a two-dimensional table of real numbers, not {array.ndim} "
            f"dimension(s) of {array.dtype}"
        )
    if array.dtype in (np.float32, np.float64) and array.flags.aligned:
        return array
    try:
        return array.astype(float)
    except TypeError as error:
        raise ValueError(f"expected real numbers: {error}") from None


def read_parquet(path: str) -> pd.DataFrame:
    try:
        return (pd.read_feather if path.endswith(".feather") else pd.read_parquet)(Path(path))
    except OSError as error:
        raise ValueError(f"cannot read {path}: {error}") from None


def numbers_its_rows(index: pd.Index) -> bool:
    """Whether it is pandas' own numbering, or what filtering left of that, and so holds no dates."""
    if isinstance(index, pd.RangeIndex):
        return True
    return index.name is None and is_integer_dtype(index.dtype) and not (index >= 100_000).any()


def dates_of(index: pd.Index) -> list[bytes] | np.ndarray:
    """A daily close keeps the day of its own clock. Intraday times move to UTC, as in a file."""
    if isinstance(index, pd.PeriodIndex):
        coarse = index.freqstr[0] in "WMQYA"
        index = index.to_timestamp(how="end").normalize() if coarse else index.to_timestamp()
    if not isinstance(index, pd.DatetimeIndex):
        return [] if numbers_its_rows(index) else encoded(index)
    local = index.tz_localize(None)
    if index.tz is not None and local.normalize().nunique() < local.nunique():
        local = index.tz_convert(None)
    return local.to_numpy().astype("M8[us]").view(np.int64)


def has_a_column_of_dates(frame: pd.DataFrame, values: np.ndarray) -> bool:
    """Among columns that are all numbers: yyyymmdd, or whole numbers under a heading that says so."""
    if ((values >= 17000101) & (values <= 22001231)).all(axis=0).any() and len(frame):
        return True
    headed = [bool(DATE_HEADING.fullmatch(str(label))) for label in frame.columns]
    return any(map(is_integer_dtype, frame.dtypes[headed]))


def is_table_of_cells(
    frame: pd.DataFrame, values: np.ndarray, options: Mapping[str, object]
) -> bool:
    """Whether some column is not one instrument's values, so that the table reader must tell."""
    return (
        frame.index.nlevels + frame.columns.nlevels > 2
        or (values.dtype.kind != "f" and not all(map(is_any_real_numeric_dtype, frame.dtypes)))
        or (
            is_row_count(frame.index)
            and not counts_from_zero(frame.columns)
            and has_a_column_of_dates(frame, values)
        )
        or any(options.get(key) for key in NAMES_A_COLUMN)
        or options.get("layout") == b"long"
    )


def is_row_count(index: pd.Index) -> bool:
    return index.name is None and is_integer_dtype(index.dtype)


class Inputs:
    """The arguments of one call."""

    def __init__(self, cleanup: ExitStack, several_ranks: bool) -> None:
        self.cleanup, self.several_ranks = cleanup, several_ranks
        self.index: pd.Index | None = None  # the instruments' own labels
        self.labels: dict[str, object] = {}  # those that the table reader may find, by their text
        self.stand_ins: list[str] = []  # the paths of frames that were written out

    def names(self, index: pd.Index) -> list[bytes]:
        self.index = index
        return encoded(index.to_numpy(object))

    def series(self, given: Any, options: dict[str, object]) -> object:
        whole = is_path(given)
        if whole:
            if not os.fsdecode(given).endswith((".parquet", ".pq", ".feather")):
                return os.fsencode(given)
            given = read_parquet(os.fsdecode(given))
        if isinstance(given, pd.Series):
            given = given.to_frame()
        if hasattr(given, "to_pandas"):  # Polars and Arrow
            given = given.to_pandas()
        if not isinstance(given, pd.DataFrame):
            return "panel", [], numbers_of(given), []
        values = values_of(given)
        if is_table_of_cells(given, values, options):
            return self.through_reader(given, whole)
        layout = options.get("layout", b"auto")
        dates_across = isinstance(given.columns, pd.DatetimeIndex | pd.PeriodIndex)
        dates_across |= str(given.index.name).lower() in (
            "permno",
            "ticker",
            "symbol",
            "instrument",
        )
        if layout == b"instruments-by-time" or (layout == b"auto" and dates_across):
            options["layout"] = b"instruments-by-time"
            instruments, times = given.index, given.columns
        else:
            times, instruments = given.index, given.columns
        return "panel", self.names(instruments), numbers_of(values), dates_of(times)

    def factors(self, given: Any) -> object:
        """They are whole on every rank, and their labels are not the result's."""
        inputs = Inputs(self.cleanup, several_ranks=False)
        inputs.stand_ins = self.stand_ins
        panel = inputs.series(given, {})
        return (
            unnamed(panel) if inputs.index is not None and counts_from_zero(inputs.index) else panel
        )

    def through_reader(self, frame: pd.DataFrame, whole: bool) -> bytes:
        if self.several_ranks and not whole:
            raise ValueError(
                "with comm, a frame must have its dates as the index and one column of numbers an "
                "instrument; use set_index() or pivot(), or give a path"
            )
        path = Path(self.cleanup.enter_context(tempfile.TemporaryDirectory()), "frame.csv")
        frame.to_csv(path, index=not is_row_count(frame.index))
        whole_numbers = frame.select_dtypes("integer").to_numpy().ravel()
        self.labels = {str(label): label for label in (*pd.unique(whole_numbers), *frame.columns)}
        self.stand_ins.append(str(path))
        return os.fsencode(path)

    def matrix(self, given: Any) -> object:
        if is_path(given):
            return os.fsencode(given)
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

    def rectangle(self, given: Any) -> object:
        if not isinstance(given, pd.DataFrame):
            return self.matrix(given)
        columns = [] if counts_from_zero(given.columns) else encoded(given.columns.to_numpy(object))
        return "matrix", self.names(given.index), numbers_of(given), columns

    def beside(self, given: Any) -> object:
        """A matrix that goes with the input, and whose labels are not the result's."""
        inputs = Inputs(self.cleanup, self.several_ranks)
        matrix = b"" if given is None else inputs.rectangle(given)
        return (
            unnamed(matrix)
            if inputs.index is not None and counts_from_zero(inputs.index)
            else matrix
        )


def unnamed(given: Any) -> object:
    return given[0], [], *given[2:]
