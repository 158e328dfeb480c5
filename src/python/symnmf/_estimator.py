"""`factor` as a scikit-learn estimator."""

from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.metrics import euclidean_distances
from sklearn.utils import check_random_state
from sklearn.utils.validation import validate_data

from ._keywords import keywords_named
from ._options import Solver
from ._tasks import Rank, factor


def affinity_of(x: Any) -> str:
    """Euclidean distances and their squares, centred both ways, have no positive eigenvalue. A
    similarity has one for each cluster."""
    if x.shape[0] != x.shape[1]:
        return "rbf"
    if not isinstance(x, np.ndarray) or x.min() < 0 or x.diagonal().max() > 1e-3 * x.max():
        return "precomputed"
    step = 1 + len(x) // 500
    d = x[::step, ::step].astype(float)
    values = np.linalg.eigvalsh(d - d.mean(0) - d.mean(1)[:, None] + d.mean())
    return "distance" if values[-1] < -0.01 * values[0] else "precomputed"


def gaussian_kernel(features: Any) -> np.ndarray:
    """Its width is a quarter of the mean squared distance, so that it depends on no unit."""
    squares = euclidean_distances(features, squared=True)
    return np.asarray(np.exp(-4 * squares / (squares.mean() or 1)))


class SymNMF(ClusterMixin, BaseEstimator):
    """Symmetric NMF of a similarity matrix: S ≈ HHᵀ with H ≥ 0.

    Parameters
    ----------
    n_components : int, "auto", "finest" or "cv"
        The number of clusters. "auto" estimates it from the spectrum.
    affinity : "auto", "precomputed", "distance" or "rbf"
        What X is: S itself; distances, of which S is 1 − (d / the largest)²; or a row of features
        for each sample, of which S is a Gaussian kernel. "auto" takes a square X for S, unless it
        holds Euclidean distances or their squares, and any other for features.
    solver : "subspace", "adaptgrow", "adagrad", "svrg" or "kmeans"
    tol : float
    max_iter : int
    n_init : int
        Runs from different seeds, of which the best is kept.
    l1, l2 : float
        Penalties on the sum of H, and on half its squared norm.
    skip_diagonal : bool
        Whether to leave the diagonal out of the fit.
    random_state : int, RandomState or None
        An int gives the result of `symnmf factor --seed`.

    Attributes
    ----------
    labels_ : array of shape (n,)
        The cluster of each row, or -1 if it was left out.
    loadings_ : array of shape (n, n_components_)
        H. `components_` is its transpose.
    n_components_, n_iter_ : int
    relative_error_ : float
        ‖S − HHᵀ‖² / ‖S‖²
    result_ : symnmf.Clusters
        All that was found, by ticker where S is a DataFrame.
    """

    def __init__(
        self,
        n_components: Rank = 8,
        *,
        affinity: str = "auto",
        solver: Solver = "subspace",
        tol: float = 1e-4,
        max_iter: int = 2000,
        n_init: int = 1,
        l1: float = 0.0,
        l2: float = 0.0,
        skip_diagonal: bool = False,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.n_components = n_components
        self.affinity = affinity
        self.solver = solver
        self.tol = tol
        self.max_iter = max_iter
        self.n_init = n_init
        self.l1 = l1
        self.l2 = l2
        self.skip_diagonal = skip_diagonal
        self.random_state = random_state

    @keywords_named(k="n_components", restarts="n_init", seed="random_state")
    def fit(self, X: Any, y: object = None) -> Self:
        """X is dense or sparse, and y is ignored."""
        checked = validate_data(
            self, X, accept_sparse="csr", dtype=[np.float64, np.float32], ensure_min_samples=2
        )
        given = X if isinstance(X, pd.DataFrame) else checked
        affinity = affinity_of(checked) if self.affinity == "auto" else self.affinity
        if affinity not in ("precomputed", "distance", "rbf"):
            raise ValueError(
                f"affinity must be auto, precomputed, distance or rbf, not {affinity!r}"
            )
        if affinity == "rbf":
            rows = getattr(given, "index", None)
            given = pd.DataFrame(gaussian_kernel(checked), rows, rows)
        seed = self.random_state
        if not isinstance(seed, Integral):
            seed = check_random_state(seed).randint(2**31)
        self.result_ = factor(
            given,
            self.n_components,
            solver=self.solver,
            tol=self.tol,
            max_iter=self.max_iter,
            restarts=self.n_init,
            l1=self.l1,
            l2=self.l2,
            skip_diagonal=self.skip_diagonal,
            matrix="distance" if affinity == "distance" else "similarity",
            seed=int(seed),
        )
        self.labels_ = self.result_.arrays["/labels"].copy()
        self.loadings_ = self.result_.arrays["/H"].astype(checked.dtype)
        self.components_ = self.loadings_.T
        self.n_components_ = self.result_.k
        self.n_iter_ = self.result_.summary["iterations"]
        self.relative_error_ = self.result_.summary["relative_error"]
        return self

    def fit_transform(self, X: Any, y: object = None) -> np.ndarray:
        """Factors X, and returns H."""
        return self.fit(X).loadings_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.affinity in ("precomputed", "distance")
        tags.input_tags.sparse = True
        return tags
