"""Keywords, and the errors and warnings that name them."""

import ast
import inspect
import json
import re
import warnings
from pathlib import Path

import mypy.api
import numpy as np
import pytest
import scipy.sparse

import python_options
import symnmf
from support import run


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


@pytest.mark.filterwarnings("ignore::symnmf.SymnmfWarning")
def test_a_message_names_keywords_and_leaves_the_user_s_own_text_alone(prices):
    with pytest.raises(ValueError, match='^`landmarks` needs storage="sampled"$'):
        symnmf.cluster(prices, landmarks=100)
    with pytest.raises(ValueError, match="^k=30 is more than"):
        symnmf.cluster(prices, 30)
    symnmf.monitor(prices, 4, window=60, stride=50, output="watch")
    with pytest.raises(ValueError, match=r"window=60 stride=50\], not \[monitor k=4 window=70"):
        symnmf.monitor(prices, 4, window=70, stride=50, output="watch", resume=True)
    for name in ("--max-iter 5", "<--k cv>"):
        with pytest.raises(ValueError, match=name):
            symnmf.risk(prices, portfolio={name: 0.5, "AKX": 0.5})


def test_the_types_of_the_keywords_are_those_of_the_table():
    stored = (python_options.PACKAGE / "_options.py").read_text()
    assert ast.dump(ast.parse(stored)) == ast.dump(ast.parse(python_options.source()))


def test_mypy_catches_a_misspelt_keyword_and_a_wrong_type():
    Path("script.py").write_text(
        """import symnmf
fit = symnmf.cluster("prices.csv", 11, measure="tpdm", tail_fraction=0.1, resamples=24)
symnmf.risk("prices.csv").portfolio({"A": 1}, shock={"market": -0.1}, nav=1e6)
symnmf.nmf("counts.spz", "cv", l1=(0.1, 0), loss="nb")
symnmf.cluster("prices.csv", mesure="tpdm")
symnmf.cluster("prices.csv", resamples="many")
symnmf.monitor("prices.csv", solver="newton")
symnmf.clusters("prices.csv")
fit.lables
"""
    )
    report = mypy.api.run(["script.py", "--follow-imports=silent", "--cache-dir=/dev/null"])[0]
    assert re.findall(r"script.py:(\d+): error", report) == ["5", "6", "7", "8", "9"], report
