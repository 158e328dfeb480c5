"""A function for each computing command."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from typing import Any, Literal, Protocol, TypeAlias, Unpack, overload

import pandas as pd
from numpy.typing import ArrayLike

from . import _options
from ._call import call
from ._keywords import document
from ._options import Holdings, Path
from ._results import (
    Assignment,
    Clusters,
    Components,
    Exposures,
    Factors,
    Portfolio,
    Result,
    Risk,
    Timeline,
    Triplets,
)


class SparseMatrix(Protocol):
    """Any of SciPy's."""

    def tocsr(self) -> Any: ...


Data: TypeAlias = pd.DataFrame | ArrayLike | Path
Matrix: TypeAlias = Data | SparseMatrix
Rank: TypeAlias = int | Literal["auto", "finest", "cv"]
Groups: TypeAlias = pd.Series | Mapping[Any, Any] | Data | None
Pairs: TypeAlias = Iterable[tuple[Any, Any]] | Path | None


def cluster(
    series: Data,
    k: Rank | None = None,
    *,
    truth: Groups = None,
    init: Clusters | Data | None = None,
    unknown_pairs: Pairs = None,
    comm: Any = None,
    **options: Unpack[_options.ClusterOptions],
) -> Clusters:
    """Clusters instruments from their prices or returns.

    Parameters
    ----------
    series : DataFrame, array or path
        A row a day and a column an instrument, with NaN for a gap. A long frame of dates, tickers
        and values serves too, as does "planted:N". With `comm`, each rank gives its own columns.
    k : int, "auto", "finest" or "cv"
        The number of clusters. By default it is found from the spectrum.
    truth : Series, mapping or path
        Sectors by ticker, to name the clusters by and to score against.
    init : Clusters, DataFrame, array or path
        Loadings to start from, matched by ticker. Clusters keep their numbers.
    unknown_pairs : pairs of tickers, or path
        Dependences to leave out of the fit.
    """
    named = {"k": k, "truth": truth, "init": init, "unknown_pairs": unknown_pairs}
    return Clusters(*call("cluster", series, comm, {**named, **options}))


def factor(
    data: Matrix,
    k: Rank | None = None,
    *,
    truth: Groups = None,
    init: Clusters | Data | None = None,
    unknown_pairs: Pairs = None,
    comm: Any = None,
    **options: Unpack[_options.FactorOptions],
) -> Clusters:
    """Clusters a symmetric matrix: a DataFrame, an array, a SciPy sparse matrix or a path.

    With `comm`, each rank gives its own rows. The other arguments are those of `cluster`.
    """
    named = {"k": k, "truth": truth, "init": init, "unknown_pairs": unknown_pairs}
    return Clusters(*call("factor", data, comm, {**named, **options}))


def monitor(
    series: Data,
    k: int | Literal["auto"] | None = None,
    *,
    truth: Groups = None,
    comm: Any = None,
    **options: Unpack[_options.MonitorOptions],
) -> Timeline:
    """Clusters rolling windows, and signals structural breaks.

    With `output`, each window is stored, and a later call with `resume=True` adds only new ones.
    `events` ranks what happened, and `summary["latest"]` has the alarms of the last day.
    """
    return Timeline(*call("monitor", series, comm, {"k": k, "truth": truth, **options}))


def risk(
    series: Data,
    k: Rank | None = None,
    *,
    portfolio: Holdings | None = None,
    truth: Groups = None,
    init: Clusters | Data | None = None,
    unknown_pairs: Pairs = None,
    comm: Any = None,
    **options: Unpack[_options.RiskOptions],
) -> Risk:
    """Clusters as `cluster` does, and builds a factor risk model, per period of the input.

    `portfolio` has weights by ticker, whose risk is then broken down, with its value at risk at
    `level`. `half_life` sets how fast old days fade, and `backtest` scores past forecasts.
    """
    named = {"k": k, "truth": truth, "init": init, "unknown_pairs": unknown_pairs}
    return Risk(*call("risk", series, comm, {**named, "portfolio": portfolio, **options}))


def portfolio(
    holdings: Holdings,
    model: Risk | Path,
    *,
    comm: Any = None,
    **options: Unpack[_options.PortfolioOptions],
) -> Portfolio:
    """The risk of holdings under the result of `risk`, without a refit.

    Holdings are weights, money or shares by ticker. A frame may have a column for each of several
    funds. `benchmark` and `group_by` take a Series too, and `shock` a mapping by factor.
    """
    parts, _ = call("portfolio", holdings, comm, {"model": model, **options})
    return Portfolio(parts, model._index if isinstance(model, Risk) else None)


def assign(
    series: Data,
    to: Clusters | Path,
    *,
    comm: Any = None,
    **options: Unpack[_options.AssignOptions],
) -> Assignment:
    """Places instruments in the clusters of an earlier `cluster` or `risk`, without a refit."""
    return Assignment(*call("assign", series, comm, {"to": to, **options}))


def pca(
    series: Data, k: int | None = None, *, comm: Any = None, **options: Unpack[_options.PcaOptions]
) -> Components:
    """The `k` leading principal components of returns."""
    return Components(*call("pca", series, comm, {"k": k, **options}))


def nmf(
    matrix: Matrix,
    k: int | Literal["cv"] | None = None,
    *,
    mask: Matrix | None = None,
    graph: Matrix | tuple[Matrix | None, Matrix | None] | None = None,
    init: Data | None = None,
    comm: Any = None,
    **options: Unpack[_options.NmfOptions],
) -> Factors:
    """A ≈ W·diag(d)·H, all non-negative, for a DataFrame, an array, a SciPy sparse matrix or a path.

    NaN is a missing entry. A penalty, and `graph`, is one value or a tuple for W and for H. With
    `comm`, each rank gives its own rows.
    """
    named = {"k": k, "mask": mask, "graph": graph, "init": init}
    return Factors(
        *call("nmf", matrix, comm, {**named, **options}), getattr(matrix, "columns", None)
    )


def svd(
    matrix: Matrix,
    k: int | None = None,
    *,
    comm: Any = None,
    **options: Unpack[_options.SvdOptions],
) -> Triplets:
    """The `k` leading singular triplets of a matrix that is given as to `nmf`."""
    return Triplets(
        *call("svd", matrix, comm, {"k": k, **options}), getattr(matrix, "columns", None)
    )


def regress(
    series: Data,
    factors: Clusters | pd.Series | Data,
    *,
    comm: Any = None,
    **options: Unpack[_options.RegressOptions],
) -> Exposures:
    """Exposures to factors: their prices or returns, or the clusters of an earlier `cluster`.

    Given clusters, it also places the instruments that were not among them.
    """
    return Exposures(*call("regress", series, comm, {"factors": factors, **options}))


@overload
def matrix(
    series: Data,
    *,
    output: None = None,
    comm: Any = None,
    **options: Unpack[_options.MatrixOptions],
) -> pd.DataFrame: ...
@overload
def matrix(
    series: Data, *, output: Path, comm: Any = None, **options: Unpack[_options.MatrixOptions]
) -> None: ...
def matrix(
    series: Data,
    *,
    output: Path | None = None,
    comm: Any = None,
    **options: Unpack[_options.MatrixOptions],
) -> pd.DataFrame | None:
    """The dependence matrix that `cluster` would factor. With `output`, it goes to that file."""
    result = Result(*call("matrix", series, comm, {"output": output, **options}))
    return result._by_instrument("/S", result.instruments) if result.arrays else None


@overload
def generate(
    n: int, *, output: None = None, comm: Any = None, **options: Unpack[_options.GenerateOptions]
) -> pd.DataFrame: ...
@overload
def generate(
    n: int, *, output: Path, comm: Any = None, **options: Unpack[_options.GenerateOptions]
) -> None: ...
def generate(
    n: int,
    *,
    output: Path | None = None,
    comm: Any = None,
    **options: Unpack[_options.GenerateOptions],
) -> pd.DataFrame | None:
    """Planted returns of `n` instruments, a row a day, with their groups in `attrs["groups"]`.

    With `output`, they go to that file.
    """
    arrays = Result(*call("generate", "", comm, {"n": n, "output": output, **options})).arrays
    if not arrays:
        return None
    returns = pd.DataFrame(arrays["/returns"].T, copy=False)
    returns.attrs["groups"] = arrays["/labels"].tolist()
    return returns


def plan(
    series: Data = "", *, comm: Any = None, **options: Unpack[_options.PlanOptions]
) -> dict[str, Any]:
    """The memory and time of each storage mode, for `series` or for `n` instruments."""
    return dict(json.loads(call("plan", series, comm, dict(options))[0][0]))


def info(*, comm: Any = None, **options: Unpack[_options.InfoOptions]) -> dict[str, Any]:
    """Ranks, hosts, GPUs, SIMD level and library versions."""
    return dict(json.loads(call("info", "", comm, dict(options))[0][0]))


for function in (
    cluster,
    factor,
    monitor,
    risk,
    portfolio,
    assign,
    pca,
    nmf,
    svd,
    regress,
    matrix,
    generate,
    plan,
    info,
):
    document(function)
