"""Clusters financial instruments by symmetric NMF of their correlation or tail dependence.

>>> fit = symnmf.cluster(prices, k=11)  # a DataFrame, an array or a path
>>> fit.labels, fit.loadings, fit.summary
>>> fit.save("out")

Each computing command of the `symnmf` program is a function here, and its flags are keywords.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from ._native import core as _cpu

if TYPE_CHECKING:
    from ._call import SymnmfWarning
    from ._covariance import ClusterCovariance
    from ._estimator import SymNMF
    from ._nmf_estimator import NMF
    from ._result import Result
    from ._results import (
        Assignment,
        Clusters,
        Components,
        Exposures,
        Factors,
        Portfolio,
        Risk,
        Timeline,
        Triplets,
        load,
    )
    from ._tasks import (
        assign,
        cluster,
        factor,
        generate,
        info,
        matrix,
        monitor,
        nmf,
        pca,
        plan,
        portfolio,
        regress,
        risk,
        svd,
    )

__version__: str = _cpu.version.split()[0]
__all__ = [
    "NMF",
    "Assignment",
    "ClusterCovariance",
    "Clusters",
    "Components",
    "Exposures",
    "Factors",
    "Portfolio",
    "Result",
    "Risk",
    "SymNMF",
    "SymnmfWarning",
    "Timeline",
    "Triplets",
    "assign",
    "cluster",
    "factor",
    "generate",
    "info",
    "load",
    "matrix",
    "monitor",
    "nmf",
    "pca",
    "plan",
    "portfolio",
    "regress",
    "risk",
    "svd",
]


def _import_on_first_use(name: str) -> object:
    """So the command starts without pandas, and the functions without scikit-learn."""
    parts = ("_call", "_results", "_tasks", "_estimator", "_nmf_estimator", "_covariance")
    for part in parts if name in __all__ else ():
        if found := getattr(import_module(f".{part}", __name__), name, None):
            globals()[name] = found
            return found
    raise AttributeError(f"module 'symnmf' has no attribute '{name}'")


if not TYPE_CHECKING:  # a type checker would take it as leave to use any name
    __getattr__ = _import_on_first_use


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
