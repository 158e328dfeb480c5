"""`nmf` as a scikit-learn estimator."""

from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from ._keywords import keywords_named
from ._results import Factors
from ._tasks import nmf

LOSSES = {"frobenius": "mse", 2: "mse", "kullback-leibler": "kl", 1: "kl", "itakura-saito": "gamma"}
LOSSES |= {
    name: name for name in ("huber", "mae", "gamma", "inverse-gaussian", "tweedie", "nb", "gp")
}


def loss_options(beta_loss: str | float) -> dict[str, Any]:
    if beta_loss in LOSSES:
        return {"loss": LOSSES[beta_loss]}
    if not isinstance(beta_loss, str) and -1 <= beta_loss < 1:
        return {"loss": "tweedie", "tweedie_power": 2 - beta_loss}
    raise ValueError(f"beta_loss must be from -1 to 1, or one of {list(LOSSES)}, not {beta_loss!r}")


class NMF(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """X ≈ W·components_, with the parameters and the objective of scikit-learn's `NMF`.

    NaN is a missing entry. Only what differs from scikit-learn is listed.

    Parameters
    ----------
    n_components : int, "auto", "cv" or None
        "cv" cross-validates it. "auto" and None take H's rows, or else the smaller side of X.
    beta_loss : str or float
        As in scikit-learn, with β from -1 to 1, or 2. It may also be "huber", "mae", "gamma",
        "inverse-gaussian", "tweedie", "nb" or "gp".
    restarts : int
        Fits from different starts, of which the best is kept. `result_.stability` compares them.
    tol : float
        On the relative fall of the objective in an iteration.
    init : str or None
        "custom" starts from the H given to `fit`; any other start is random.
    solver, shuffle, verbose
        Have no effect.

    Attributes
    ----------
    result_ : symnmf.Factors
        All that was found.
    """

    def __init__(
        self,
        n_components: int | str | None = "auto",
        *,
        init: str | None = None,
        solver: str = "cd",
        beta_loss: str | float = "frobenius",
        tol: float = 1e-5,
        max_iter: int = 500,
        random_state: int | np.random.RandomState | None = None,
        alpha_W: float = 0.0,
        alpha_H: float | str = "same",
        l1_ratio: float = 0.0,
        verbose: int = 0,
        shuffle: bool = False,
        restarts: int = 1,
    ) -> None:
        self.n_components = n_components
        self.init = init
        self.solver = solver
        self.beta_loss = beta_loss
        self.tol = tol
        self.max_iter = max_iter
        self.random_state = random_state
        self.alpha_W = alpha_W
        self.alpha_H = alpha_H
        self.l1_ratio = l1_ratio
        self.verbose = verbose
        self.shuffle = shuffle
        self.restarts = restarts

    def _checked(self, X: Any, reset: bool) -> Any:
        return validate_data(
            self,
            X,
            reset=reset,
            accept_sparse="csr",
            dtype=[np.float64, np.float32],
            ensure_all_finite="allow-nan",
            ensure_non_negative=True,
        )

    @keywords_named(k="n_components", seed="random_state", loss="beta_loss")
    def _solve(self, X: Any, k: Any, **options: Any) -> Factors:
        alpha_h = self.alpha_W if self.alpha_H == "same" else float(self.alpha_H)
        if min(self.alpha_W, alpha_h) < 0 or not 0 <= self.l1_ratio <= 1:
            raise ValueError("alpha_W and alpha_H must be 0 or more, and l1_ratio from 0 to 1")
        weights = np.array([X.shape[1] * self.alpha_W, X.shape[0] * alpha_h])
        return nmf(
            X,
            k,
            tol=self.tol,
            max_iter=self.max_iter,
            l1=list(weights * self.l1_ratio),
            l2=list(weights * (1 - self.l1_ratio)),
            **loss_options(self.beta_loss),
            **options,
        )

    def fit_transform(self, X: Any, y: object = None, W: Any = None, H: Any = None) -> np.ndarray:
        """Factors X, and returns W. y and W are ignored."""
        X = self._checked(X, reset=True)
        if self.init == "custom" and H is None:
            raise ValueError('init="custom" needs H')
        start = H if self.init == "custom" else None
        k, seed = self.n_components, self.random_state
        if k in ("auto", None):
            k = min(X.shape) if start is None else len(start)
        if not isinstance(seed, Integral):
            seed = check_random_state(seed).randint(2**31)
        self.result_ = self._solve(X, k, seed=int(seed), init=start, restarts=self.restarts)
        found, summary = self.result_.arrays, self.result_.summary
        root = np.sqrt(found["/d"])
        self.components_ = (root[:, None] * found["/H"]).astype(X.dtype)
        self.n_components_, self.n_iter_ = summary["k"], summary["iterations"]
        self.reconstruction_err_ = np.sqrt(2 * summary["loss"])
        return np.asarray(found["/W"] * root, X.dtype)

    def fit(self, X: Any, y: object = None, **start: Any) -> Self:
        self.fit_transform(X, **start)
        return self

    def transform(self, X: Any) -> np.ndarray:
        """W for new rows, with the components held."""
        check_is_fitted(self)
        X = self._checked(X, reset=False)
        if (X > 0).sum() == 0:
            return np.zeros((X.shape[0], self.n_components_), X.dtype)
        fit = self._solve(X, None, init=self.components_, hold_h=True)
        return np.array(fit.arrays["/W"], X.dtype)

    def inverse_transform(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return np.asarray(check_array(X, accept_sparse=True) @ self.components_)

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = tags.input_tags.sparse = tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
