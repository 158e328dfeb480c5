"""`factor` as a scikit-learn estimator."""

from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import validate_data

from ._tasks import Rank, factor


class SymNMF(ClusterMixin, BaseEstimator):
    """Symmetric NMF of a precomputed similarity matrix: S ≈ HHᵀ with H ≥ 0.

    Parameters
    ----------
    n_components : int, "auto" or "cv"
        The number of clusters. "auto" takes it from a gap in the spectrum, and refuses a matrix
        that has none.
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
        solver: str = "subspace",
        tol: float = 1e-4,
        max_iter: int = 2000,
        n_init: int = 1,
        l1: float = 0.0,
        l2: float = 0.0,
        skip_diagonal: bool = False,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.n_components = n_components
        self.solver = solver
        self.tol = tol
        self.max_iter = max_iter
        self.n_init = n_init
        self.l1 = l1
        self.l2 = l2
        self.skip_diagonal = skip_diagonal
        self.random_state = random_state

    def fit(self, X: Any, y: object = None) -> Self:
        """Factors the n × n matrix X, dense or sparse. y is ignored."""
        checked = validate_data(
            self, X, accept_sparse="csr", dtype=[np.float64, np.float32], ensure_min_samples=2
        )
        seed = self.random_state
        if not isinstance(seed, Integral):
            seed = check_random_state(seed).randint(2**31)
        self.result_ = factor(
            X if isinstance(X, pd.DataFrame) else checked,
            self.n_components,
            solver=self.solver,
            tol=self.tol,
            max_iter=self.max_iter,
            restarts=self.n_init,
            l1=self.l1,
            l2=self.l2,
            skip_diagonal=self.skip_diagonal,
            matrix="similarity",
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
        tags.input_tags.pairwise = True
        tags.input_tags.sparse = True
        return tags
