"""Options that Python gives as objects, where a flag would give a path."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ._frames import counts_from_zero, encoded, numbers_its_rows, numbers_of
from ._results import Clusters


def require_same_rows(series: Any, factors: Any) -> None:
    """Without dates on both sides, rows are paired by position, after any dates are put in order."""
    ours, theirs = (
        x.index if isinstance(x, pd.Series | pd.DataFrame) else None for x in (series, factors)
    )
    if ours is None or (theirs is None and not isinstance(factors, np.ndarray)):
        return
    if theirs is not None and numbers_its_rows(ours) and numbers_its_rows(theirs):
        if not ours.equals(theirs):
            raise ValueError(
                "the series and the factors have different rows; align them, or index both by date"
            )
    elif (
        (theirs is None or numbers_its_rows(theirs))
        and isinstance(ours, pd.DatetimeIndex)
        and not ours.is_monotonic_increasing
    ):
        raise ValueError(
            "the series' dates are not in order, and the factors have none; sort both, or index both by date"
        )


def start_of(start: Any) -> object:
    """Loadings, and the labels that go with them if they are an earlier result's."""
    labels = start.labels.tolist() if isinstance(start, Clusters) else []
    given = start.loadings if isinstance(start, Clusters) else start
    named = isinstance(given, pd.DataFrame) and not counts_from_zero(given.index)
    return ("matrix", encoded(given.index) if named else [], numbers_of(given), []), labels


def groups_of(given: Any) -> object:
    """A Series or a mapping by ticker."""
    groups = pd.Series(given).dropna()
    if groups.groupby(level=0).nunique().max() > 1:
        raise ValueError("truth gives some ticker a second group")
    return list(zip(encoded(groups.index), encoded(groups), strict=True))


def as_table(given: Any) -> Any:
    """A path, a Series or a frame, from any of those or a mapping by ticker."""
    if isinstance(given, list | tuple | np.ndarray):
        raise ValueError("holdings and groups should be a Series or a mapping by ticker")
    if isinstance(given, Mapping):
        nested = any(isinstance(value, Mapping | pd.Series) for value in given.values())
        given = pd.DataFrame(given) if nested else pd.Series(given)
    if isinstance(given, pd.Series):  # whose index has the tickers, even if they are numbers
        given = (
            given.rename_axis(given.index.name or "ticker") if given.index.nlevels == 1 else given
        )
    elif isinstance(given, pd.DataFrame) and given.index.names == [None]:
        is_all_amounts = given.select_dtypes("number").shape == given.shape
        has_tickers = not counts_from_zero(given.index)
        given = given.rename_axis("ticker") if is_all_amounts and has_tickers else given
    return given


def stresses_of(given: Any, joint: str) -> list[str]:
    """Texts such as "FROM:TO" and "FACTOR=RETURN", from those, from pairs or from a mapping."""
    items = given.items() if isinstance(given, Mapping) else given
    is_one = isinstance(given, str) or (isinstance(given, tuple) and joint not in str(given[0]))
    return [
        item
        if isinstance(item, str)
        else joint.join(str(x).removesuffix(" 00:00:00") for x in item)
        for item in ([given] if is_one else items)
    ]


def pairs_of(given: Any) -> object:
    pairs = [encoded(pair) for pair in given]
    if any(len(pair) != 2 for pair in pairs):
        raise ValueError("unknown_pairs should be pairs of tickers")
    return pairs
