"""What a study on many ranks relies on: figures that add up, and work that shrinks with the ranks."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import study
from harness import Lab
from studies import planted
from support import (
    FORMS,
    PEARSON,
    ROOT,
    Result,
    grouped_matrix,
    market,
    program,
    refusal,
    run,
    save,
)

PRICES = FORMS / "clean.csv"
PHASES = ["load", "build", "solve", "refit", "model", "write", "other"]


@pytest.mark.parametrize(
    ("line", "busy"),
    [
        (["cluster", PRICES, "--resamples", 3], "load build solve refit"),
        (["risk", PRICES], "load build solve model"),
        (["monitor", "planted:100", "-T", 300, "--window", 200, "--k", 3], "solve"),
        (["pca", PRICES, "--k", 2], "load solve"),
        (["factor", "S.npy"], "load solve"),
        (["nmf", "S.npy", "--k", 2], "load solve"),
        (["svd", "S.npy", "--k", 2], "load solve"),
        (["assign", PRICES, "--to", "earlier"], "load solve"),
        (["regress", PRICES, "--factors", "earlier"], "load solve"),
    ],
    ids=lambda value: value[0] if isinstance(value, list) else "",
)
def test_the_phases_add_up_to_the_total(line, busy):
    np.save("S.npy", grouped_matrix()[0])
    if "earlier" in line:
        run("cluster", PRICES, "-o", "earlier")
    seconds = Result(*line, ranks=2)["seconds"]
    assert list(seconds) == [*PHASES, "total"]
    assert sum(seconds[phase] for phase in PHASES) == pytest.approx(seconds["total"])
    assert all(seconds[phase] > 0 for phase in [*busy.split(), "write"])


def test_the_summary_gives_collectives_by_kind_and_the_work_of_a_pass():
    result = Result("cluster", "planted:600", "--storage", "rows", "--k", 24, ranks=2)
    traffic = result["traffic"]["total"]
    kinds = traffic["by_kind"]
    assert sum(kind["calls"] for kind in kinds.values()) == traffic["collectives"]
    assert all((kind["seconds"] > 0) == (kind["calls"] > 0) for kind in kinds.values())
    assert result["pass"]["bytes"] == pytest.approx(4 * 300 * 600, rel=0.5)
    assert result["pass"]["flops"] >= 2 * 300 * 600 * 24
    assert result["pass"]["roof"]["flops_per_second"] > 0


def test_a_kokkos_tool_sees_the_phases():
    tool = next(Path(program()).parents[1].glob("**/libsymnmf_kernel_times.so"))
    env = {"KOKKOS_TOOLS_LIBS": str(tool), "KOKKOS_PROFILE_LIBRARY": str(tool)}
    line = ["risk", "planted:300", "--resource", "cpu", "-o", "out"]
    run(*line, env=env | {"SYMNMF_KERNEL_TIMES": "times.csv"})
    assert set(pd.read_csv("times.csv").phase) >= {"build", "solve", "model"}


@pytest.mark.parametrize(
    "options", [["--measure", "tpdm"], ["--storage", "sampled", "--landmarks", 300]], ids=str
)
def test_more_ranks_make_no_more_collectives(options, monkeypatch):
    # Only the default shards round alike on any ranks, and so take the same iterations.
    monkeypatch.setenv("SYMNMF_EVEN_SHARDS", "0")
    line = ["risk", "planted:1200", "--groups", 4, "-T", 400, *options]
    few, many = (Result(*line, ranks=ranks, out=f"out{ranks}") for ranks in (2, 5))
    assert few["traffic"]["total"]["collectives"] == many["traffic"]["total"]["collectives"]


def named_returns(names, dtype=np.float32, **beside):
    returns = market([len(names) // 3] * 3, 0.4, days=200)[0].to_numpy(np.float32).T
    return save("in.h5", returns=returns.astype(dtype), instruments=np.array(names, "S"), **beside)


@pytest.mark.parametrize("shape", [(30,), (1, 30), (5, 6)], ids=str)
def test_ranks_read_their_own_names_and_write_one_table(shape):
    names = [f"T,{'x' * (i % 5)}{i}" for i in range(30)]
    path = named_returns(names, labels=np.repeat([b"oil", b"gas", b"tin"], 10).reshape(shape))
    one, four = (Result("risk", path, "--k", 3, ranks=p, out=f"out{p}") for p in (1, 4))
    assert four["ari_vs_truth"] == 1 and list(four["instruments"].astype(str)) == names
    assert four["leading_members"] == one["leading_members"]
    for table in ("labels.csv", "members.csv", "exposures.csv"):
        assert list(four.table(table).instrument) == names
        pd.testing.assert_frame_equal(four.table(table), one.table(table), atol=2e-3)


@pytest.mark.parametrize(
    ("last", "message"), [("S0", "duplicate ticker 'S0'"), ("", "instrument 30 has no name")]
)
def test_a_bad_name_is_found_on_any_rank(last, message):
    path = named_returns([*(f"S{i}" for i in range(29)), last])
    assert message in refusal("cluster", path, "-o", "out", ranks=4)


def test_a_file_gives_the_same_result_in_fp32_and_fp64():
    names = [f"S{i}" for i in range(30)]
    narrow, wide = (
        Result("pca", named_returns(names, dtype), "--k", 3, out=dtype) for dtype in ("f4", "f8")
    )
    assert np.array_equal(narrow["components"], wide["components"])


@pytest.mark.parametrize("options", [[], ["--k", 6, "-T", 600]], ids=str)
def test_a_recomputed_solve_of_many_instruments_takes_two_passes(options):
    line = ["cluster", "planted:12400", "--groups", 6, *PEARSON, *options]
    result = Result(*line, "--storage", "recompute", "--resource", "cpu")
    assert result["k"] == 6 and result["converged"] and result["passes"] <= 2


def test_the_plan_knows_that_links_between_racks_are_slower():
    def seconds(gpus):
        plan = run("plan", "-n", 10**6, "--ranks", gpus, "--device", "gb200", "--json").stdout
        return json.loads(plan)["modes"]["rows"]["communication_seconds"]

    assert seconds(73) > 2 * seconds(72)


@pytest.mark.parametrize(
    ("options", "grown"), [(["--k", "24"], 1414), (["--measure", "tpdm"], 2000)]
)
def test_a_weak_study_keeps_the_work_of_each_rank(options, grown):
    sweep = [
        "weak",
        "--sizes",
        "1000",
        "--ranks",
        "1",
        "2",
        "--repeats",
        "2",
        "--out",
        "sweep",
        "--",
    ]
    subprocess.run([sys.executable, "-B", ROOT / "run/scaling.py", *sweep, *options], check=True)
    paths = [Path(f"sweep/weak-n{n}-p{p}.json") for n, p in ((1000, 1), (grown, 2))]
    for path, seconds in zip(paths, (1.0, 1.25), strict=True):
        record = json.loads(path.read_text())
        assert record["provenance"]["commit"]
        record["seconds"]["total"] = dict.fromkeys(("median", "min", "max"), seconds)
        path.write_text(json.dumps(record))
    subprocess.run([sys.executable, "-B", ROOT / "run/scaling_report.py", "sweep"], check=True)
    page = Path("sweep/README.md").read_text()
    assert "| 1.25 (1.25–1.25, 2)" in page and "| 80.0%" in page and "4,096 GPUs" in page
    assert Path("sweep/scaling.pdf").read_bytes().startswith(b"%PDF")


def test_verification_fails_if_nothing_ran_or_a_solve_hit_its_limit(monkeypatch):
    monkeypatch.setattr(sys, "argv", ["study.py", "planted", "--max-minutes", "0", "--seeds", "1"])
    assert study.main() == 1
    lab = Lab(Path())
    case = (lab, (1000, "auto", 0), "correlation", "subspace", 0, 30)
    assert planted.run_case(*case)["verdict"] == "pass"
    lab.run = lambda *line, ranks: Lab.run(lab, *line, "--tol", 0, "--max-iter", 3)
    assert planted.run_case(*case)["reason"] == "convergence"


def test_plan_for_the_published_shape():
    plan = json.loads(
        run("plan", "-n", 1000000, "--ranks", 64, "--device", "gb200", "--json").stdout
    )
    assert plan["choice"] == "packed" and plan["modes"]["rows"]["fits"]
    assert plan["modes"]["rows"]["bytes"] == pytest.approx(4e12, rel=0.05)
    assert "does not fit" in run("plan", "-n", 1000000, "--memory", 24).stdout
