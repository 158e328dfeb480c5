"""Reproduces the planted rank-24 experiments, and prints a pass or fail table.

Tiers: `laptop` takes minutes, `node` has 100,000 and 1,000,000 instruments on one node, and
`published` has the paper's shapes in FP32 rows, on 4 and 64 GPUs.
"""

import argparse
import itertools
import json
import os
import sys
from dataclasses import asdict, dataclass
from pathlib import Path

from harness import ROOT, Record, call, summary_of, table, write_record


@dataclass(frozen=True)
class Case:
    n: int
    deck: str
    solver: str
    seed: int
    storage: str = "auto"
    gpus: int = 0  # the case needs exactly so many ranks, each with a GPU


SHAPES = {
    "laptop": [(4_000, "auto", 0)],
    "node": [(100_000, "auto", 0), (1_000_000, "auto", 0)],
    "published": [(100_000, "rows", 4), (1_000_000, "rows", 64)],
}
LEAST_ARI = {"correlation": 0.96, "tpdm": 0.95}
# What a rank-24 fit leaves of these matrices is their sampling noise.
MOST_ERROR = 0.01
MEMORY_OVER_PLAN = 1.15
# AdaptGrow's typical passes, over the 5 that `plan` assumes.
SLOWDOWN = {"subspace": 1, "adaptgrow": 40}


def obstacle(case: Case, plan: Record, arguments: argparse.Namespace) -> str:
    if case.gpus and (plan["device"] == "cpu" or arguments.ranks < case.gpus):
        return f"needs {case.gpus} GPUs"
    if plan["choice"] is None:
        return "does not fit in memory"
    minutes = plan["modes"][plan["choice"]]["seconds"] * SLOWDOWN[case.solver] / 60
    return (
        f"would take about {minutes:.0f} min (--max-minutes)"
        if minutes > arguments.max_minutes
        else ""
    )


def run_case(case: Case, arguments: argparse.Namespace) -> Record:
    ranks = min(case.gpus, arguments.ranks) or arguments.ranks
    deck = os.path.relpath(ROOT / "inputs" / f"{case.deck}.toml")
    common = ["--config", deck, "--storage", case.storage]
    plan = json.loads(call(["plan", "-n", case.n, *common, "--json"], ranks))
    if reason := obstacle(case, plan, arguments):
        return {"verdict": "skipped", "reason": reason}
    try:
        solve = [
            "cluster",
            f"planted:{case.n}",
            *common,
            "--solver",
            case.solver,
            "--seed",
            case.seed,
        ]
        run = summary_of(solve, arguments.work / "out", ranks)
    except RuntimeError as error:
        return {"verdict": "FAIL", "reason": str(error).strip().splitlines()[-1]}
    memory = run["peak_device_bytes"] or run["peak_memory_bytes"]
    checks = {
        "convergence": run["converged"],
        "rank": run["k"] == 24,
        "ARI": run["ari_vs_truth"] >= LEAST_ARI[case.deck],
        "error": run["relative_error"] <= MOST_ERROR,
        "memory": memory <= MEMORY_OVER_PLAN * plan["modes"][run["storage"]]["bytes"],
    }
    failed = [name for name, passed in checks.items() if not passed]
    kept = ("k", "ari_vs_truth", "relative_error", "passes", "storage", "seconds", "provenance")
    return {
        "verdict": "FAIL" if failed else "pass",
        "reason": ", ".join(failed),
        "memory": memory,
    } | {key: run[key] for key in kept}


def row_of(case: Case, result: Record) -> list[object]:
    figures = [""] * 7
    if "k" in result:
        figures = [
            result["storage"],
            result["k"],
            f"{result['ari_vs_truth']:.3f}",
            f"{result['relative_error']:.2e}",
            result["passes"],
            f"{result['seconds']['total']:.1f}",
            f"{result['memory'] / 1e9:.2f}",
        ]
    return [
        case.n,
        case.deck,
        case.solver,
        case.seed,
        *figures,
        f"{result['verdict']} {result['reason']}".strip(),
    ]


def run_notebook(work: Path) -> bool:
    import nbclient
    import nbformat

    notebook = nbformat.read(ROOT / "run" / "published_experiment.ipynb", as_version=4)
    os.environ.update(PATH=f"{Path(sys.executable).parent}:{os.environ['PATH']}")
    try:
        nbclient.NotebookClient(notebook, timeout=1800).execute(cwd=str(work))
    except nbclient.exceptions.CellExecutionError as error:
        print(error, file=sys.stderr)
        return False
    nbformat.write(notebook, work / "published_experiment.ipynb")
    return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tier", choices=SHAPES, default="laptop")
    parser.add_argument("--ranks", type=int, default=2)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument(
        "--max-minutes", type=float, default=30, help="skip a case planned to take longer"
    )
    parser.add_argument("--largest", type=int, default=1_000_000, help="no case has a larger n")
    parser.add_argument("--work", type=Path, default=Path("build/verify"))
    parser.add_argument("--record", type=Path, help="by default TIER.json in the work folder")
    arguments = parser.parse_args()
    arguments.work.mkdir(parents=True, exist_ok=True)
    rows, records = [], []
    grid = itertools.product(SHAPES[arguments.tier], LEAST_ARI, SLOWDOWN, range(arguments.seeds))
    for (n, storage, gpus), deck, solver, seed in grid:
        case = Case(min(n, arguments.largest), deck, solver, seed, storage, gpus)
        result = run_case(case, arguments)
        rows.append(row_of(case, result))
        records.append(asdict(case) | result)
        print(f"n = {case.n}, {deck}, {solver}, seed {seed}: {result['verdict']}", file=sys.stderr)
    headings = [
        "n",
        "Deck",
        "Solver",
        "Seed",
        "Storage",
        "k",
        "ARI",
        "Error",
        "Passes",
        "Seconds",
        "GB",
        "Verdict",
    ]
    print(table(headings, rows))
    write_record(arguments.record or arguments.work / f"{arguments.tier}.json", {"cases": records})
    verdicts = [record["verdict"] for record in records]
    any_ran = set(verdicts) != {"skipped"} and bool(verdicts)
    if not any_ran:
        print("no case ran, so nothing is verified")
    elif arguments.tier == "laptop":
        verdicts.append("pass" if run_notebook(arguments.work) else "FAIL")
        print(f"notebook: {verdicts[-1]}")
    print(
        f"{verdicts.count('pass')} passed, {verdicts.count('FAIL')} failed, {verdicts.count('skipped')} skipped"
    )
    return 0 if any_ran and "FAIL" not in verdicts else 1


if __name__ == "__main__":
    sys.exit(main())
