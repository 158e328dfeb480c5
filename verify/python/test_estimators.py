"""The estimators within scikit-learn and skfolio."""

import numpy as np
import pytest
import scipy.sparse
from skfolio import optimization
from skfolio.distance import CovarianceDistance
from skfolio.model_selection import WalkForward, cross_val_predict
from skfolio.prior import EmpiricalPrior
from sklearn.base import clone
from sklearn.covariance import EmpiricalCovariance
from sklearn.decomposition import NMF
from sklearn.utils.estimator_checks import check_estimator

import symnmf
from distributions import draw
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


@pytest.mark.filterwarnings("ignore")
def test_the_estimator_is_one_of_scikit_learn():
    s, groups = grouped_matrix()
    model = symnmf.SymNMF("auto", random_state=3)
    h = model.fit_transform(s)
    assert model.n_components_ == 4 and ari(model.labels_, groups) == 1
    assert np.sum((s - h @ h.T) ** 2) / np.sum(s**2) == pytest.approx(
        model.relative_error_, rel=1e-3
    )


@pytest.mark.filterwarnings("ignore")
def test_the_covariance_estimator_is_one_of_scikit_learn(prices):
    returns = prices.pct_change()[1:]
    model = clone(symnmf.ClusterCovariance(4)).fit(returns)
    assert np.allclose(model.covariance_, symnmf.risk(prices, 4).covariance(), rtol=1e-3, atol=1e-9)
    assert list(model.feature_names_in_) == list(prices.columns)
    assert np.allclose(model.get_precision() @ model.covariance_, np.eye(24), atol=1e-6)
    early = model.fit(returns[:60]).score(returns[60:])
    assert early > EmpiricalCovariance().fit(returns[:60]).score(returns[60:])


@pytest.mark.filterwarnings("ignore")
def test_nmf_stands_in_for_scikit_learn_s():
    counts = scipy.sparse.random(60, 40, 0.3, random_state=0)
    settings = {"alpha_W": 0.002, "l1_ratio": 0.3, "tol": 1e-8, "max_iter": 2000, "random_state": 0}
    ours, theirs = (kind(1, **settings).fit(counts) for kind in (symnmf.NMF, NMF))
    np.testing.assert_allclose(ours.components_, theirs.components_, atol=2e-3)
    np.testing.assert_allclose(ours.transform(counts), theirs.transform(counts), atol=2e-3)
    assert ours.reconstruction_err_ == pytest.approx(theirs.reconstruction_err_, rel=1e-4)


@pytest.mark.parametrize(
    ("beta_loss", "beta"), [("itakura-saito", 0), ("tweedie", 0.5), (-0.5, -0.5)]
)
def test_nmf_takes_scikit_learn_s_beta_losses_and_restarts(beta_loss, beta):
    amounts = draw("gamma", (40, 50), 2).a
    ours = symnmf.NMF(2, beta_loss=beta_loss, restarts=3, random_state=0).fit(amounts)
    theirs = NMF(2, solver="mu", beta_loss=beta, tol=1e-9, max_iter=3000).fit(amounts)
    assert ours.reconstruction_err_ == pytest.approx(theirs.reconstruction_err_, rel=2e-3)
    assert not ours.transform(np.zeros((1, 50))).any()
    assert ours.result_.stability.min() > 0.95 and ours.result_.dispersion > 0
    assert symnmf.nmf(amounts.round(), 2, loss="nb").dispersion.shape == (40,)
