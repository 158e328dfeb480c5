"""What a frame's index, headings and values are."""

import os
import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_any_real_numeric_dtype, is_float_dtype, is_integer_dtype

DATE_HEADING = re.compile(r".*(date|dt|day|month|period|time|timestamp|yyyymm)", re.IGNORECASE)


def is_path(value: object) -> bool:
    return isinstance(value, str | bytes | os.PathLike)


def encoded(labels: Iterable[object]) -> list[bytes]:
    return [str(label).strip().encode("utf-8", "surrogateescape") for label in labels]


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
    """Among columns that are all numbers: yyyymmdd, or whole numbers that count up or down in the
    first column, or stand under a heading that says so."""
    first = values[:, 0].astype(float)
    steps = np.diff(first[np.isfinite(first)])
    if steps.any() and abs(steps).sum() == abs(steps.sum()) and (steps == steps.round()).all():
        return True
    if ((values >= 17000101) & (values <= 22001231)).all(axis=0).any() and len(frame):
        return True
    headed = [bool(DATE_HEADING.fullmatch(str(label))) for label in frame.columns]
    return any(map(is_integer_dtype, frame.dtypes[headed]))


def may_hold_codes(index: pd.Index) -> bool:
    """Whole numbers under a name that does not say they are dates."""
    named = index.name is not None and not DATE_HEADING.fullmatch(str(index.name))
    return named and is_integer_dtype(index.dtype)


def as_in_its_file(frame: pd.DataFrame) -> pd.DataFrame:
    """pandas reads a blank heading as "Unnamed: 3", and a repeated one as "Close.1"."""

    parts = {label: str(label).rpartition(".") for label in frame.columns}
    stems = {
        label: stem
        for label, (stem, _, count) in parts.items()
        if isinstance(label, str) and count.isdigit() and stem in parts
    }
    if all(stem.isdigit() for stem in stems.values()):  # 1.5 beside 1
        stems = {}
    return frame.rename(columns=lambda c: "" if str(c).startswith("Unnamed: ") else stems.get(c, c))


def unmerged(frame: pd.DataFrame) -> pd.DataFrame:
    """pandas reads a merged cell as one value with blanks below it. A long table may have such runs
    in its first columns, before the dates or tickers that every row has, and that repeat."""
    if frame.index.nlevels + frame.columns.nlevels > 2 or frame.shape[1] > 100:
        return frame
    flat = frame.reset_index(drop=is_row_count(frame.index), allow_duplicates=True)
    for inner in range(flat.shape[1] - 1):
        held = flat.iloc[:, inner].notna()
        if 2 * (held & held.shift(fill_value=False)).sum() >= held.sum():
            break
    else:
        return frame
    if inner == 0 or 2 * flat.iloc[:, inner].nunique() > held.sum():
        return frame
    keys = flat.iloc[:, : inner + 1].convert_dtypes()
    filled = keys.ffill()[held]
    if any(map(is_float_dtype, keys.dtypes)) or filled.duplicated().any():
        return frame  # they are values
    for at in range(inner):
        flat.isetitem(at, keys.iloc[:, at].ffill().where(held, keys.iloc[:, at]))
    return flat


def has_labels_among_columns(frame: pd.DataFrame, values: np.ndarray) -> bool:
    """Whether text or several levels of labels leave it to the table reader to tell what is what."""
    numeric = values.dtype.kind in "fb" or all(map(is_any_real_numeric_dtype, frame.dtypes))
    return frame.index.nlevels + frame.columns.nlevels > 2 or not numeric


def headings_count(frame: pd.DataFrame) -> bool:
    """Whether they are 0, 1, 2 and so on, as a file without names has them."""
    first = str(frame.columns[0]) if frame.shape[1] else ""
    return first in ("0", "1", "t0", "t1") and all(
        str(label) == f"{first[:-1]}{int(first[-1]) + i}" for i, label in enumerate(frame.columns)
    )


def days_run_across(values: np.ndarray) -> bool:
    """Of a table without names or dates. Prices stay near those of the day before, and the returns
    of one day share the market's move."""
    some = pd.DataFrame(values[:1000, :1000])
    if (some.fillna(1) > 0).all(axis=None):
        down, across = (1 / np.log(x).diff().abs().median().median() for x in (some, some.T))
    else:
        down, across = (x.mean(axis=1).var() * x.shape[1] for x in (some, some.T))
    if max(down, across) > 2 * min(down, across):
        return bool(across > down)
    raise ValueError(
        "the frame has neither names nor dates, so its rows could be days or instruments; give "
        'layout="time-by-instruments" or layout="instruments-by-time"'
    )


def is_row_count(index: pd.Index) -> bool:
    return index.name is None and is_integer_dtype(index.dtype)
