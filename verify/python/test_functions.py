"""The package's functions, against the program."""

import inspect
import json
import pickle
import shutil
import subprocess
import sys
import tracemalloc
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from sklearn.base import clone
from sklearn.covariance import EmpiricalCovariance
from sklearn.decomposition import NMF

import symnmf
from distributions import draw
from support import FORMS, PEARSON, ROOT, Result, ari, grouped_matrix, market, prices_of, run

CLEAN = FORMS / "clean.csv"


def assert_same_folders(ours, theirs):
    assert {p.name for p in ours.iterdir()} == {p.name for p in theirs.iterdir()} - {"windows"}
    for table in theirs.glob("*.csv"):
        assert (ours / table.name).read_bytes() == table.read_bytes(), table.name
    a, b = symnmf.load(ours), symnmf.load(theirs)
    np.testing.assert_equal(a.arrays, b.arrays)
    assert a.summary.keys() == b.summary.keys() | {"files"}


@pytest.mark.filterwarnings("ignore::symnmf.SymnmfWarning")
@pytest.mark.parametrize(
    "command, keywords",
    [
        ("cluster", {}),
        ("risk", {"resamples": 3}),
        ("cluster", {"k": 3, "measure": "tpdm", "tail_index": 1, "seed": 4}),
        ("cluster", {"hierarchy": True, "min_size": 2}),
        ("cluster", {"config": PEARSON[1], "k": "cv", "truth": FORMS / "expected_groups.csv"}),
        ("monitor", {"window": 60, "stride": 20, "loadings": True}),
        ("pca", {"k": 2, "correlation": True}),
        ("regress", {"factors": CLEAN, "alpha": 1e-5}),
    ],
)
def test_a_saved_result_is_the_programs_folder(prices, command, keywords):
    flags = [f"--{key.replace('_', '-')}={value}" for key, value in keywords.items()]
    run(command, CLEAN, *flags, "-o", "theirs")
    pickle.loads(pickle.dumps(getattr(symnmf, command)(prices, **keywords))).save("ours")
    assert_same_folders(Path("ours"), Path("theirs"))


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


@pytest.mark.parametrize(
    "call, words",
    [
        (lambda p: symnmf.cluster(p, 0), "`k` must be at least 1"),
        (lambda p: symnmf.cluster(p, 99), "k=99 is more than"),
        (lambda p: symnmf.cluster(p, measure="kendall"), "kendall"),
        (lambda p: symnmf.cluster(p, storage="gram"), 'transform="signed"'),
        (lambda p: symnmf.cluster(p, storage="stream"), "`output`"),
        (lambda p: symnmf.cluster(p, resource="gpu"), "a GPU was asked for"),
        (lambda p: symnmf.cluster(p, truth={"nobody": "Energy"}), "none of the instruments"),
        (lambda p: symnmf.cluster(p, config="absent.toml"), "absent.toml"),
        (lambda p: symnmf.cluster(p, comm="world"), "mpi4py"),
        (lambda p: symnmf.cluster(p.iloc[:, [0, 0, 1]]), "duplicate ticker"),
        (lambda p: symnmf.cluster(p.iloc[:0]), "the frame is empty"),
        (lambda p: symnmf.cluster(p.iloc[:, :0]), "no numbers"),
        (lambda p: symnmf.cluster(p * np.inf), "infinite"),
        (lambda p: symnmf.cluster(p.to_numpy()[0]), "two-dimensional"),
        (lambda p: symnmf.cluster(p.to_numpy() * 1j), "real numbers"),
        (
            lambda p: symnmf.cluster(p.set_axis(p.index.where(p.index.day != 5))),
            "row 2, column Date",
        ),
        (lambda p: symnmf.cluster("absent.csv"), "No such file"),
        (lambda p: symnmf.factor(p), "not square"),
        (lambda p: symnmf.factor(np.triu(p.corr()), 2), "not symmetric"),
        (lambda p: symnmf.factor(p.corr()[::-1], 2), "same order"),
        (lambda p: symnmf.factor(scipy.sparse.csr_array(np.triu(p.corr())), 2), "not symmetric"),
        (lambda p: symnmf.monitor(p, stride=0), "stride"),
        (lambda p: symnmf.load("."), "summary.json"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_is_a_value_error(prices, call, words):
    with pytest.raises(ValueError) as refusal:
        call(prices)
    assert words in str(refusal.value)


def test_keywords_are_the_flags(prices):
    with pytest.raises(TypeError, match="did you mean 'measure'"):
        symnmf.cluster(prices, mesure="tpdm")
    flags = {
        word
        for word in run("cluster", "--help").stdout.replace(",", " ").split()
        if word.startswith("--")
    }
    keywords = {
        "--" + name.replace("_", "-") for name in inspect.signature(symnmf.cluster).parameters
    }
    assert (
        flags - keywords == {"--help", "--version", "--config"}
        and "tail_index :" in symnmf.cluster.__doc__
    )
    assert (
        symnmf.plan(n=5000, k=7)["modes"].keys()
        == json.loads(run("plan", "-n", 5000, "--json").stdout)["modes"].keys()
    )
    assert symnmf.info()["ranks"] == 1


def test_warnings_belong_to_their_call(noise, prices):
    with pytest.warns(symnmf.SymnmfWarning) as caught:
        fit = symnmf.cluster(noise, 3)
    assert any("no structure" in str(w.message) for w in caught) and caught[0].filename == __file__
    assert len(fit.summary["warnings"]) == len(caught)
    with warnings.catch_warnings(action="error"):
        assert symnmf.cluster(prices).summary["warnings"] == []


def test_released_folders_open_whole():
    for folder in (ROOT / "verify/data/released").glob("*/*/summary.json"):
        old = symnmf.load(folder.parent)
        old.save("again")
        assert_same_folders(Path("again"), folder.parent)
        assert len(old.arrays["/instruments"]) == 24
        shutil.rmtree("again")
    assert folder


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


def test_results_draw_themselves_and_leave_matplotlib_alone(prices):
    import matplotlib

    before = dict(matplotlib.rcParams)
    fit = symnmf.cluster(prices.rename(columns={prices.columns[0]: "<script>"}))
    assert "data:image/png" in fit._repr_html_() and "<script>" not in fit.report()
    assert fit.figures()["spectrum"].axes and dict(matplotlib.rcParams) == before


def test_the_package_has_the_command():
    line = [sys.executable, "-B", "-m", "symnmf"]
    subprocess.run([*line, "cluster", CLEAN, "-o", "ours"], check=True)
    subprocess.run([*line, "report", "ours"], check=True)
    assert Path("ours/report.html").exists()
    assert (symnmf.load("ours").labels == Result("cluster", CLEAN)["labels"]).all()


@pytest.mark.filterwarnings("ignore")
def test_the_estimator_is_one_of_scikit_learn():
    s, groups = grouped_matrix()
    model = symnmf.SymNMF("auto", random_state=3)
    h = model.fit_transform(s)
    assert model.n_components_ == 4 and ari(model.labels_, groups) == 1
    assert np.sum((s - h @ h.T) ** 2) / np.sum(s**2) == pytest.approx(
        model.relative_error_, rel=1e-3
    )


def test_a_refit_and_a_monitor_take_labels_and_sectors_by_ticker(prices):
    first = symnmf.cluster(prices, 4)
    held = symnmf.cluster(prices.iloc[:30, ::-1], init=first, inertia=2)
    assert held.labels[first.labels.index].equals(first.labels)
    sectors = first.labels.map("Sector {}".format)
    watched = symnmf.monitor(prices, 4, window=100, stride=50, truth=sectors)
    assert set(watched.summary["cluster_names"]["spearman"]) == set(sectors)


def test_a_risk_model_accounts_for_every_return(prices):
    model = symnmf.risk(prices, 4, portfolio={"AKX": 1})
    returns = prices.pct_change()[1:]
    whole = model.model_returns @ model.exposures.T + model.residuals
    assert np.allclose(whole, returns, atol=1e-6) and whole.index.equals(returns.index)
    assert model.worst_days.index[0] == returns.AKX.idxmin()


def test_risk_and_assign_keep_tickers(prices):
    weights = pd.Series([0.7, 0.3], prices.columns[[5, 2]])
    model = symnmf.risk(prices, 4, portfolio=weights)
    variance = weights @ model.covariance().loc[weights.index, weights.index] @ weights
    assert model.by_position.contribution[weights.index].sum() == pytest.approx(variance**0.5, 1e-4)
    new = prices.iloc[:, :3].add_suffix(" B")
    assert symnmf.assign(new, model).labels.equals(model.labels[:3].add_suffix(" B"))


@pytest.mark.filterwarnings("ignore")
def test_the_covariance_estimator_is_one_of_scikit_learn(prices):
    returns = prices.pct_change()[1:]
    model = clone(symnmf.ClusterCovariance(4)).fit(returns)
    assert np.allclose(model.covariance_, symnmf.risk(prices, 4).covariance(), rtol=1e-3, atol=1e-9)
    assert list(model.feature_names_in_) == list(prices.columns)
    assert np.allclose(model.get_precision() @ model.covariance_, np.eye(24), atol=1e-6)
    early = model.fit(returns[:60]).score(returns[60:])
    assert early > EmpiricalCovariance().fit(returns[:60]).score(returns[60:])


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
    assert ours.result_.stability.min() > 0.95 and ours.result_.dispersion > 0
    assert symnmf.nmf(amounts.round(), 2, loss="nb").dispersion.shape == (40,)
