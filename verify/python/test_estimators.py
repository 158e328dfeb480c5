"""The estimators within scikit-learn and skfolio."""

import numpy as np
import pytest
from skfolio import optimization
from skfolio.distance import CovarianceDistance
from skfolio.model_selection import WalkForward, cross_val_predict
from skfolio.prior import EmpiricalPrior
from sklearn.utils.estimator_checks import check_estimator

import symnmf
from support import ari, grouped_matrix, market

pytestmark = pytest.mark.filterwarnings("ignore")
RETURNS, GROUPS = market([6] * 4, 0.4, 400)


def prior():
    return EmpiricalPrior(covariance_estimator=symnmf.ClusterCovariance())


@pytest.mark.parametrize("name", ["SymNMF", "NMF", "ClusterCovariance"])
def test_every_check_of_scikit_learn_passes(name):
    check_estimator(getattr(symnmf, name)())


@pytest.mark.parametrize("name", ["SymNMF", "NMF", "ClusterCovariance"])
def test_errors_name_the_estimator_s_own_parameters(name):
    with pytest.raises(ValueError, match="n_components=500"):
        getattr(symnmf, name)(500).fit(RETURNS.abs())


def test_symnmf_tells_similarities_from_distances_and_features():
    s, groups = grouped_matrix()
    features = np.random.default_rng(0).normal(np.eye(4)[groups], 0.1)
    for given in (
        s,
        s - np.eye(60),
        (1 - s).clip(0),
        np.sqrt((1 - s).clip(1e-12) / 2),
        1e6 * features,
    ):
        assert ari(symnmf.SymNMF(4).fit_predict(given), groups) == 1
    with pytest.raises(ValueError, match="not square"):
        symnmf.SymNMF(4, affinity="precomputed").fit(features)


@pytest.mark.parametrize(
    "allocator",
    [
        "MeanRisk",
        "RiskBudgeting",
        "MaximumDiversification",
        "InverseVolatility",
        "HierarchicalRiskParity",
        "HierarchicalEqualRiskContribution",
    ],
)
def test_the_risk_model_is_the_prior_of_skfolio_s_allocators(allocator):
    model = getattr(optimization, allocator)(prior_estimator=prior()).fit(RETURNS)
    covariance = model.prior_estimator_.return_distribution_.covariance
    np.testing.assert_allclose(covariance, symnmf.risk(RETURNS).covariance())
    assert model.weights_.sum() == pytest.approx(1)


def test_a_walk_forward_holds_the_minimum_variance_of_each_fit():
    model = optimization.MeanRisk(prior_estimator=prior(), min_weights=-1)
    walk = cross_val_predict(model, RETURNS, cv=WalkForward(100, 200), n_jobs=2)
    for start, held in zip((0, 100), walk, strict=True):
        least = np.linalg.solve(symnmf.risk(RETURNS[start : start + 200]).covariance(), np.ones(24))
        np.testing.assert_allclose(held.weights, least / least.sum(), atol=2e-3)


def test_clusters_are_skfolio_s_groups_and_nested_clusters():
    fit = symnmf.cluster(RETURNS)
    model = optimization.MeanRisk(groups=fit.groups, linear_constraints=["cluster_0 >= 0.7"])
    assert model.fit(RETURNS).weights_[fit.labels == 0].sum() == pytest.approx(0.7, abs=1e-3)
    nested = optimization.NestedClustersOptimization(
        inner_estimator=optimization.MeanRisk(prior_estimator=prior()),
        distance_estimator=CovarianceDistance(symnmf.ClusterCovariance()),
        clustering_estimator=symnmf.SymNMF("auto"),
        cv="ignore",
    ).fit(RETURNS)
    assert ari(nested.clustering_estimator_.labels_, GROUPS) == 1
