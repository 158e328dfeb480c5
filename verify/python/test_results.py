"""Results: their folders, reports and linkage."""

import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
from scipy.cluster import hierarchy

import symnmf
from support import CLEAN, FORMS, PEARSON, ROOT, ari, run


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


def test_released_folders_open_whole():
    for folder in (ROOT / "verify/data/released").glob("*/*/summary.json"):
        old = symnmf.load(folder.parent)
        old.save("again")
        assert_same_folders(Path("again"), folder.parent)
        assert len(old.arrays["/instruments"]) == 24
        shutil.rmtree("again")
    assert folder


def test_results_draw_themselves_and_leave_matplotlib_alone(prices):
    import matplotlib

    before = dict(matplotlib.rcParams)
    fit = symnmf.cluster(prices.rename(columns={prices.columns[0]: "<script>"}))
    assert "data:image/png" in fit._repr_html_() and "<script>" not in fit.report()
    assert fit.figures()["spectrum"].axes and dict(matplotlib.rcParams) == before


@pytest.mark.filterwarnings("ignore::symnmf.SymnmfWarning")
@pytest.mark.parametrize("options", [{"k": 1}, {"k": 4}, {"k": 20}, {"k": 4, "l1": 9}], ids=str)
def test_the_linkage_is_scipy_s_and_its_cut_gives_the_labels(prices, options):
    fit = symnmf.cluster(prices.assign(FLAT=1.0, STILL=2.0), **options)
    tree = fit.linkage()
    assert hierarchy.is_valid_linkage(tree) and hierarchy.is_monotonic(tree)
    assert hierarchy.to_tree(tree).count == 26
    cut = hierarchy.fcluster(tree, fit.labels.nunique(), "maxclust")
    assert fit.labels["FLAT"] == -1 and ari(cut, fit.labels) == 1


def test_the_linkage_joins_related_clusters_first():
    industries, sectors = np.arange(120) // 20, np.arange(120) // 40
    similarity = 0.2 * np.equal.outer(sectors, sectors) + 0.5 * np.equal.outer(
        industries, industries
    )
    tree = symnmf.factor(100 * similarity, 6).linkage()
    assert ari(hierarchy.fcluster(tree, 3, "maxclust"), sectors) == 1
