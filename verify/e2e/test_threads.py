"""The count of threads, and results that depend neither on it nor on the count of ranks."""

import os

import numpy as np
import pytest

import counts
import hard_markets
from support import (
    DATA,
    PEARSON,
    Result,
    ari,
    csv,
    market,
    needs_data,
    prices_of,
    refusal,
    run,
    save,
)

on_a_cpu = pytest.mark.skipif(
    "device" in os.environ.get("SYMNMF", ""), reason="a GPU's sums follow its shards"
)


@pytest.fixture(autouse=True)
def as_by_default(monkeypatch):
    for name in ("SYMNMF_EVEN_SHARDS", "OMP_NUM_THREADS"):
        monkeypatch.delenv(name, raising=False)


def threads(*options, ranks=1):
    fit = Result("cluster", "planted:60", "--groups", 3, *options, ranks=ranks)
    return fit["provenance"]["threads_per_rank"]


def test_the_flag_beats_the_variable_which_beats_the_share_of_cores(monkeypatch):
    cores = threads()
    assert 1 <= cores <= len(os.sched_getaffinity(0)) and threads(ranks=2) == max(cores // 2, 1)
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    assert (threads(), threads(ranks=2), threads("--threads", 5)) == (3, 3, 5)
    assert "--threads" in refusal("cluster", "planted:60", "--threads", 0)


def test_a_process_that_is_bound_to_a_core_takes_one_thread():
    core = min(os.sched_getaffinity(0))
    done = run("info", preexec_fn=lambda: os.sched_setaffinity(0, [core]))
    assert " 1 thread(s)" in done.stdout


def test_the_first_bad_cell_is_named_whichever_thread_meets_it():
    prices = prices_of(market([1000] * 3, days=30)[0]).astype(object)
    prices.iloc[20, [1700, 2900]] = "twelve"
    messages = {refusal("cluster", csv(prices), "--threads", count) for count in (1, 4)}
    assert len(messages) == 1 and "line 22, column S1700: 'twelve'" in messages.pop()


def assert_the_same(line, settings, exact=("H", "labels")):
    """The datasets whose names end as in `exact` are the same bit for bit, and so are alarms."""
    first, *others = (
        Result(*line, "--threads", count, ranks=ranks, out=f"out{ranks}{count}")
        for ranks, count in ((1, 1), *settings)
    )
    names = [name for name in first.arrays if name.endswith(exact)]
    assert names
    for other in others:
        for name in names:
            np.testing.assert_array_equal(first[name], other[name], name)
        if line[0] == "monitor":
            assert first.table("signals.csv").alarm.equals(other.table("signals.csv").alarm)


def weak_market():
    """Its clusters are so faint that one rounding can change them. It has gaps and stale prices."""
    prices, _ = hard_markets.market(np.random.default_rng(0), [37] * 11, 0.02, 330)
    prices.iloc[:100, :40] = np.nan
    prices.iloc[:, 50:70] = prices.iloc[::3, 50:70].reindex(prices.index).ffill()
    return csv(prices)


@on_a_cpu
@pytest.mark.parametrize(
    "options",
    [
        ["cluster", "--k", 9],
        ["cluster", "--k", 40],
        ["cluster", "--k", 9, "--measure", "tpdm"],
        ["cluster", "--k", 9, "--transform", "neighbours"],
        ["cluster", "--k", 9, "--storage", "packed"],
        ["risk", "--k", 9],
        ["monitor", "--k", 9, "--window", 120, "--stride", 30],
    ],
    ids=lambda options: " ".join(map(str, options)),
)
def test_a_weak_market_gives_the_same_on_any_threads_and_ranks(options):
    assert_the_same([options[0], weak_market(), *options[1:]], [(1, 5), (3, 2)])


@on_a_cpu
def test_ranks_without_rows_keep_in_step_where_labels_go_on_from_earlier_ones():
    returns, _ = market([25] * 5, 0.06, 500)
    line = [
        "monitor",
        csv(returns),
        "--k",
        5,
        "--window",
        150,
        "--stride",
        50,
        "--measure",
        "spearman",
    ]
    assert_the_same(line, [(2, 1)])
    Result("cluster", csv(returns[:250]), "--k", 5, out="first")
    assert_the_same(["cluster", csv(returns[30:280]), "--init", "first/result.h5"], [(2, 1)])


@on_a_cpu
def test_so_does_a_sampled_solve():
    line = ["cluster", "planted:12000", "--groups", 5, "-T", 400, *PEARSON, "--storage", "sampled"]
    assert_the_same([*line, "--landmarks", 150], [(1, 5), (3, 1)])


@on_a_cpu
@needs_data
def test_so_does_a_real_market():
    prices = DATA / "markets" / "india_nifty750_2019_2025_prices.csv"
    assert_the_same(["monitor", prices, "--stride", 500], [(1, 5), (3, 1)])


@pytest.mark.parametrize(
    "options", [["nmf", "--max-iter", 5], ["nmf", "--max-iter", 2, "--loss", "kl"], ["svd"]]
)
@on_a_cpu
def test_factors_are_the_same_on_any_threads(options):
    path = save("counts.h5", **counts.csr_datasets(counts.counts(600, 2000)))
    assert_the_same([options[0], path, "--k", 10, *options[1:]], [(1, 5)], ("W", "H", "U", "V"))


@pytest.mark.parametrize(
    "options",
    [
        ["--restarts", 5],
        ["--k", 4, "--restarts", 4, "--skip-diagonal"],
        ["--k", 6, "--restarts", 2, "--measure", "tpdm"],
        ["--k", "cv"],
    ],
)
def test_solves_side_by_side_give_the_one_rank_result(options):
    solve = ["cluster", "planted:150", "--groups", 4, "-T", 200, *options]
    one, three = Result(*solve), Result(*solve, ranks=3)
    # The error is a difference of FP32 sums near 1.
    assert three["relative_error"] == pytest.approx(one["relative_error"], rel=1e-3, abs=2e-7)
    assert ari(one["labels"], three["labels"]) == 1 and three["passes"] >= 0.8 * one["passes"]
    errors = [
        run["rank"]["curve"]["held_out_error"] if "cv" in options else run["restarts"]["errors"]
        for run in (one, three)
    ]
    np.testing.assert_allclose(*errors, rtol=0.05)
