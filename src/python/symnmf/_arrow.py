"""Parquet and Feather, which pandas reads: the extension module cannot share a process with pyarrow
if it has an Arrow of its own."""

import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pandas as pd

READERS = {".parquet": pd.read_parquet, ".feather": pd.read_feather}
TEXT_TABLE = re.compile(r"(?!readme\.|license\.|~\$).*\.(csv|tsv|txt|xlsx)(\.gz)?", re.IGNORECASE)
SIGNATURES = {b"PAR1\x15": ".parquet", b"ARROW": ".feather", b"FEA1\0": ".feather"}


def reader_of(file: Path) -> Callable[[Path], pd.DataFrame] | None:
    if not file.is_file():
        return None
    with file.open("rb") as stream:
        return READERS.get(SIGNATURES.get(stream.read(5), file.suffix))


def files_under(folder: Path) -> list[Path]:
    """But for hidden ones, and those among our own results."""
    files = []
    for place, folders, names in os.walk(folder):
        folders[:] = [
            x for x in folders if x[0] not in "._" and not Path(place, x, "summary.json").exists()
        ]
        files += [Path(place, name) for name in names if not name.startswith(".")]
    return sorted(files)


def read_parts(folder: Path) -> pd.DataFrame | None:
    """`key=value` folders are columns. Without those or text, files that share dates are one a ticker."""
    files = files_under(folder)
    if any(TEXT_TABLE.fullmatch(file.name) for file in files):
        return None
    parts = {}
    for file in (file for file in files if file.suffix in READERS):
        levels = (level.partition("=") for level in file.parent.relative_to(folder).parts)
        keys = {key: unquote(value) for key, equals, value in levels if equals}
        parts[file] = READERS[file.suffix](file).assign(**keys)
    if not parts:
        return None
    whole = pd.concat(parts.values())
    others = whole.reset_index().select_dtypes(exclude="number")
    if others.shape[1] == 1 and others.duplicated().any():
        return pd.concat(part.assign(ticker=file.stem) for file, part in parts.items())
    return whole


def arrow_frame(path: Any) -> pd.DataFrame | None:
    """None if the path holds something else."""
    place = Path(os.fsdecode(path))
    try:
        if place.name and place.is_dir():
            return read_parts(place)
        read = reader_of(place)
        return read(place) if read else None
    except (OSError, ValueError) as error:
        raise ValueError(f"cannot read {place}: {error}") from None
