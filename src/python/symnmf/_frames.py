"""A DataFrame as columns that the extension module borrows. It decides nothing about what they
mean: the table reader does that, as it does for a file."""

import itertools
import os
import unicodedata
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
import pandas as pd
from pandas.api.types import is_integer_dtype

from ._native import core


def is_path(value: object) -> bool:
    return isinstance(value, str | bytes | os.PathLike)


def encoded(labels: Iterable[object]) -> list[bytes]:
    texts = (unicodedata.normalize("NFC", str(label).strip()) for label in labels)
    return [text.encode("utf-8", "surrogateescape") for text in texts]


def counts_from_zero(index: pd.Index) -> bool:
    return isinstance(index, pd.RangeIndex) and index.start == 0 and index.step == 1


def numbers_its_rows(index: pd.Index) -> bool:
    """Whether it is pandas' own numbering, or what filtering left of that, and so holds no dates."""
    if isinstance(index, pd.RangeIndex):
        return index.name is None
    return index.name is None and is_integer_dtype(index.dtype) and not (index >= 100_000).any()


def numbers_of(values: Any) -> np.ndarray:
    """The values themselves where they are FP32 or FP64, however they are strided."""
    if isinstance(values, pd.DataFrame):
        plain = values.to_numpy()
        values = np.where(values.isna(), np.nan, plain) if plain.dtype == object else plain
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


def texts_of(labels: pd.Index) -> list[bytes]:
    """A week or a longer period goes by its last day."""
    if isinstance(labels, pd.PeriodIndex):
        coarse = labels.freqstr[0] in "WMQYA"
        labels = labels.to_timestamp(how="end").normalize() if coarse else labels.to_timestamp()
    return encoded(labels.astype(str) if isinstance(labels, pd.DatetimeIndex) else labels.tolist())


def headings_of(columns: pd.Index, over_numbers: bool) -> list[list[bytes]]:
    """pandas reads a blank heading as "Unnamed: 3", and a repeated one as "Close.1"."""
    rows = []
    for level in range(0 if counts_from_zero(columns) else columns.nlevels):
        texts = texts_of(columns.get_level_values(level))
        known = set() if over_numbers else set(texts)  # where A.1 or 1.5 is an instrument's name
        for at, text in enumerate(texts):
            stem, _, count = text.rpartition(b".")
            if text.startswith(b"Unnamed: ") or (count.isdigit() and stem in known):
                texts[at] = stem
        rows.append(texts)
    return rows


def columns_of(frame: pd.DataFrame) -> Iterable[object]:
    """A block for each run of numeric columns, and distinct texts with codes for any other."""
    at = 0
    for numeric, run in itertools.groupby(dtype.kind in "fiub" for dtype in frame.dtypes):
        part = frame.iloc[:, at : (at := at + len(list(run)))]
        if numeric:
            yield numbers_of(part)
            continue
        for _, column in part.items():
            codes, distinct = pd.factorize(column)
            yield texts_of(pd.Index(distinct)), codes.astype(np.int32)


def table_of(frame: pd.DataFrame, layout: str) -> object:
    """The headings, the columns, how many of those are the index, and the usual layout."""
    index = pd.DataFrame() if numbers_its_rows(frame.index) else frame.index.to_frame(index=False)
    corner = encoded("" if name is None else name for name in frame.index.names[: index.shape[1]])
    rows = headings_of(frame.columns, any(dtype.kind in "fiu" for dtype in frame.dtypes))
    if any(corner) and not rows:
        rows = [[b""] * frame.shape[1]]
    headings = [corner + row for row in rows]
    return headings, [*columns_of(index), *columns_of(frame)], len(corner), layout


def arrow_frame(path: Any) -> pd.DataFrame | None:
    """Parquet or Feather, or a folder of them. pandas reads these, since the extension module
    cannot share a process with pyarrow if it has an Arrow of its own."""
    place = Path(os.fsdecode(path))
    parts = []
    for name, is_feather in core.arrow_files(os.fsencode(path)):
        file = Path(os.fsdecode(name))
        try:
            part = pd.read_feather(file) if is_feather else pd.read_parquet(file)
        except (OSError, ValueError) as error:
            raise ValueError(f"cannot read {file}: {error}") from None
        if file == place:
            return part
        levels = (level.partition("=") for level in file.parent.relative_to(place).parts)
        keys = {key: unquote(value) for key, equals, value in levels if equals}
        parts.append(part.assign(**keys, **{core.file_heading: file.stem}))
    return pd.concat(parts) if parts else None
