"""Frames, arrays and sparse matrices as arguments."""

import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

import symnmf
from support import FORMS, ari, grouped_matrix, market, prices_of


def test_tickers_and_dates_are_kept(prices):
    prices = prices.rename(columns={prices.columns[0]: "=1+1", prices.columns[1]: 'é,"x'})
    fit = symnmf.cluster(prices)
    for part in (fit.labels, fit.loadings, fit.members, symnmf.pca(prices, 2).components):
        assert list(part.index) == list(prices.columns)
    assert (fit.members["cluster"] == fit.labels).all() and fit.summary["k"] == fit.k == 4
    assert (fit.factor_returns.index == prices.index[1:]).all()
    timeline = symnmf.monitor(prices, k=4, window=20, stride=3, measure=["spearman"])
    assert (
        timeline.labels["spearman"].index[0]
        == timeline.signals["window_end"][0]
        == prices.index[20]
    )
    numbered = prices.set_axis(10_000 + np.arange(prices.shape[1]), axis=1)
    assert symnmf.cluster(numbered).members.loc[10_003, "cluster"] == fit.labels.iloc[3]


def as_parquet(prices):
    prices.to_parquet("prices.parquet")
    return "prices.parquet"


FORMS_OF_A_FRAME = {
    "newest first": lambda p: p[::-1],
    "returns": lambda p: p.pct_change(),
    "FP32": lambda p: p.astype("float32"),
    "nullable": lambda p: p.convert_dtypes(),
    "Tokyo": lambda p: p.tz_localize("Asia/Tokyo"),
    "periods": lambda p: p.to_period("D"),
    "text dates": lambda p: p.set_axis(p.index.strftime("%d %b %Y")),
    "date objects": lambda p: p.set_axis(p.index.date),
    "dates in a column": lambda p: p.reset_index(),
    "yyyymmdd in a column": lambda p: p.set_axis(p.index.strftime("%Y%m%d").astype(int))
    .rename_axis("date")
    .reset_index(),
    "filtered, with yyyymmdd": lambda p: FORMS_OF_A_FRAME["yyyymmdd in a column"](p)[::-1],
    "transposed": lambda p: p.T,
    "long": lambda p: p.rename_axis(index="date", columns="ticker")
    .stack()
    .rename("close")
    .reset_index(),
    "stacked": lambda p: p.rename_axis(index="date", columns="ticker").stack().rename("close"),
    "fields over tickers": lambda p: pd.concat(
        {"Close": p, "Volume": 0 * p + 1e6}, axis=1, names=["Price", "Ticker"]
    ),
    "Parquet": as_parquet,
}


@pytest.mark.parametrize("form", FORMS_OF_A_FRAME)
def test_frames_as_people_hold_them(prices, form):
    expected, fit = symnmf.cluster(prices), symnmf.cluster(FORMS_OF_A_FRAME[form](prices))
    assert len(fit.labels) == len(expected.labels)
    assert ari(fit.labels[prices.columns], expected.labels) == 1
    assert (fit.factor_returns.index == prices.index[1:]).all()
    assert fit.summary["relative_error"] == pytest.approx(
        expected.summary["relative_error"], rel=1e-3
    )


def test_numbers_as_labels_and_prices(prices):
    expected = symnmf.cluster(prices).labels.to_numpy()
    cents = (1000 * prices).round().astype(int).set_axis(np.arange(10_024, 10_000, -1), axis=1)
    for given in (cents.reset_index(drop=True), cents.reset_index(), cents):
        fit = symnmf.cluster(given, truth=dict(zip(cents, expected, strict=True)))
        assert (
            list(fit.labels.index) == list(cents.columns)
            and len(fit.factor_returns) == len(prices) - 1
        )
        assert fit.summary["ari_vs_truth"] == 1
    assert symnmf.cluster(cents, truth=expected).summary["ari_vs_truth"] == 1


def test_factors_meet_the_rows_that_they_belong_to(prices):
    hourly = prices.set_axis(pd.date_range("2020-10-28", periods=len(prices), freq="h", tz="UTC"))
    fit = symnmf.regress(hourly.tz_convert("America/New_York"), hourly.iloc[:, 0])
    assert fit.r_squared.iloc[0] == pytest.approx(1)
    numbered = prices.reset_index(drop=True)
    with pytest.raises(ValueError, match="different rows"):
        symnmf.regress(numbered[50:], numbered.iloc[:-50, 0])
    with pytest.raises(ValueError, match="not in order"):
        symnmf.regress(prices[::-1], prices.to_numpy()[::-1, :1])


def test_arrays_are_read_in_place_however_they_are_strided():
    returns = symnmf.generate(400, groups=4, observations=1200)
    values = returns.to_numpy(float)
    doubled = np.repeat(values, 2, axis=1)
    doubled.flags.writeable = False
    for given in (returns, values, np.ascontiguousarray(values), doubled[::-1, ::2]):
        tracemalloc.start()
        labels = symnmf.cluster(given, 4).labels
        copied = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert copied < values.nbytes / 4 and ari(labels, returns.attrs["groups"]) > 0.9
    assert (symnmf.cluster(values.T, 4, layout="instruments-by-time").labels == labels).all()


def test_matrices_dense_sparse_and_named(prices):
    s, groups = grouped_matrix()
    for given in (s, s.astype(float), scipy.sparse.coo_array(s), pd.DataFrame(s)):
        assert ari(symnmf.factor(given, 4).labels, groups) == 1
    named = symnmf.matrix(prices)
    assert (symnmf.factor(named, 4).labels == symnmf.cluster(prices, 4).labels).all()
    assert symnmf.matrix(prices, output="S.h5") is None
    assert (symnmf.factor("S.h5", 4).loadings == symnmf.factor(named, 4).loadings).all(axis=None)


def test_side_inputs_from_memory(prices):
    sectors = pd.read_csv(
        FORMS / "expected_groups.csv", dtype=str, keep_default_na=False
    ).set_index("ticker")["group"]
    fit = symnmf.cluster(prices, truth=sectors[::-1])
    assert (
        fit.summary["ari_vs_truth"] == 1
        and (fit.members["sector"] == sectors[prices.columns]).all()
    )
    start = fit.loadings.iloc[:0:-1, ::-1]  # in another order, and without the first ticker
    assert (symnmf.cluster(prices, init=start).labels == 3 - fit.labels).all()
    s, (a, b) = symnmf.matrix(prices), prices.columns[[0, 9]]
    s.loc[a, b] = s.loc[b, a] = 30
    assert (symnmf.factor(s, 4, unknown_pairs=[(a, b)]).labels == fit.labels).all()
    older = symnmf.cluster(prices.iloc[:, :-2], 4)
    placed = symnmf.regress(prices, older)
    assert placed.summary["newly_assigned"] == 2 and ari(placed.labels, fit.labels) == 1
    market = prices.pct_change().mean(axis=1).rename("market")
    assert symnmf.regress(prices, market).exposures["market"].mean() == pytest.approx(1, abs=1e-4)


def test_defaults_are_right_and_nothing_is_lost():
    returns, groups = market([2] * 5, 0.3, 2000)
    prices = prices_of(returns)
    for column, ratio in enumerate(ratios := [3, 10, 2, 2, 4], 3):
        prices.iloc[200 * column :, column] /= ratio
    fit = symnmf.cluster(prices)
    assert ari(groups, fit.labels) == 1 and list(fit.table("splits").split) == ratios
    prices.iloc[:1400, 0] = np.nan
    covariance = symnmf.pca(prices, 2, covariance=True).arrays["/covariance"]
    np.testing.assert_allclose(covariance[0, :2], returns.cov().iloc[0, :2], rtol=0.2)
    signs = np.resize([1, -1], 10)
    turned = symnmf.cluster(returns * signs, 5, transform="absolute")
    assert (symnmf.assign(returns * signs, turned).labels == turned.labels).all()
    with pytest.raises(ValueError, match="percent"):
        symnmf.regress(100 * returns, returns.iloc[:, :2])
    with pytest.raises(ValueError, match="covariance"):
        symnmf.factor(scaled := (returns * np.arange(1, 11)).cov(), 5)
    assert ari(groups, symnmf.factor(scaled, 5, matrix="covariance").labels) == 1

    Path("mine").mkdir()
    Path("mine/labels.csv").write_text("my own")
    for write in (lambda: fit.save("mine"), lambda: symnmf.cluster(prices, output="mine")):
        with pytest.raises(ValueError, match="labels.csv"):
            write()
    assert [path.read_text() for path in Path("mine").iterdir()] == ["my own"]


def test_a_refit_and_a_monitor_take_labels_and_sectors_by_ticker(prices):
    first = symnmf.cluster(prices, 4)
    held = symnmf.cluster(prices.iloc[:30, ::-1], init=first, inertia=2)
    assert held.labels[first.labels.index].equals(first.labels)
    sectors = first.labels.map("Sector {}".format)
    watched = symnmf.monitor(prices, 4, window=100, stride=50, truth=sectors)
    assert set(watched.summary["cluster_names"]["spearman"]) == set(sectors)


def test_risk_and_assign_keep_tickers(prices):
    weights = pd.Series([0.7, 0.3], prices.columns[[5, 2]])
    model = symnmf.risk(prices, 4, portfolio=weights)
    variance = weights @ model.covariance().loc[weights.index, weights.index] @ weights
    assert model.by_position.contribution[weights.index].sum() == pytest.approx(variance**0.5, 1e-4)
    new = prices.iloc[:, :3].add_suffix(" B")
    assert symnmf.assign(new, model).labels.equals(model.labels[:3].add_suffix(" B"))


def test_a_penalty_may_be_on_one_side():
    with pytest.warns(symnmf.SymnmfWarning, match="only W is penalised"):
        assert symnmf.nmf(np.ones((5, 4)), 1, l1=(0.1, None)).summary["options"]["l1"] == "0.1,"


def test_nmf_and_svd_of_a_frame_keep_its_labels():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        rng.random((30, 3)) @ rng.random((3, 20)), range(100, 130), list("abcdefghijklmnopqrst")
    )
    hidden = scipy.sparse.random(30, 20, 0.1, random_state=0)
    fit = symnmf.nmf(frame.mask(hidden.toarray() > 0, 50), 3, mask=hidden)
    assert ((fit.W * fit.d) @ fit.H - frame).abs().max(axis=None) < 0.02
    fit.save("out")
    pd.testing.assert_frame_equal(symnmf.load("out").H, fit.H)
    assert "Leading columns" in fit.report()
    smooth = symnmf.nmf(frame, 2, l2=0.1, graph=(None, scipy.sparse.eye(20, k=1)), graph_weight=1e3)
    assert np.abs(np.diff(smooth.H)).max() < 0.05 * smooth.H.mean(axis=None)
    triplets = symnmf.svd(frame, 3)
    assert ((triplets.U * triplets.singular_values) @ triplets.V.T - frame).abs().max(
        axis=None
    ) < 1e-4
