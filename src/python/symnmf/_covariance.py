"""`risk` as a scikit-learn covariance estimator."""

from importlib import import_module
from importlib.util import find_spec
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.covariance import EmpiricalCovariance, log_likelihood
from sklearn.utils.validation import check_is_fitted, validate_data

from ._keywords import keywords_named
from ._tasks import Rank, risk


class ClusterCovariance(EmpiricalCovariance):
    """The covariance of returns under a model with a factor for the market and for each cluster.

    It also serves as a `covariance_estimator` in skfolio.

    Parameters
    ----------
    n_components : int, "auto", "finest" or "cv"
        The number of clusters.
    half_life : float
        The days after which a return counts half; 0 weighs all alike.
    random_state : int

    Attributes
    ----------
    covariance_ : array of shape (n_features, n_features)
        NaN for an instrument with too few returns.
    location_ : array of shape (n_features,)
    result_ : symnmf.Risk
        The clusters, exposures, factor covariance and specific variances.
    """

    store_precision = False
    assume_centered = False

    def __init__(
        self, n_components: Rank = "auto", *, half_life: float = 120, random_state: int = 0
    ) -> None:
        self.n_components = n_components
        self.half_life = half_life
        self.random_state = random_state

    @keywords_named(k="n_components", seed="random_state")
    def fit(self, X: Any, y: object = None) -> Self:
        """X has returns, with a row a day and NaN for a gap. y is ignored."""
        returns = validate_data(
            self, X, ensure_all_finite="allow-nan", ensure_min_features=2, ensure_min_samples=3
        )
        frame = pd.DataFrame(returns, columns=getattr(self, "feature_names_in_", None), copy=False)
        self.result_ = risk(
            frame,
            self.n_components,
            values="returns",
            layout="time-by-instruments",
            half_life=self.half_life,
            seed=self.random_state,
        )
        self.covariance_ = self.result_.covariance().to_numpy(copy=True)
        self.location_ = np.asarray(frame.mean())
        return self

    def score(self, X_test: Any, y: object = None) -> float:
        """The mean Gaussian log-likelihood of a day, over the instruments that have a return on it
        and a risk in the model. y is ignored."""
        check_is_fitted(self)
        returns = validate_data(self, X_test, ensure_all_finite="allow-nan", reset=False)
        known = np.isfinite(returns) & (self.covariance_.diagonal() > 0)
        patterns, which = np.unique(known, axis=0, return_inverse=True)
        total = 0.0
        for number, columns in enumerate(patterns):
            if columns.any():
                days = (returns - self.location_)[which.ravel() == number][:, columns]
                precision = np.linalg.inv(self.covariance_[np.ix_(columns, columns)])
                total += len(days) * log_likelihood(days.T @ days / len(days), precision)
        return float(total / len(returns))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


if find_spec("skfolio"):  # it takes only what its own base class knows
    import_module("skfolio.moments").BaseCovariance.register(ClusterCovariance)
