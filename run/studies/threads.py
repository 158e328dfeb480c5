"""Sets one process on its threads, as a command and from Python, beside as many ranks of one thread.
The three take turns, and a figure is the median of the clock times that their summaries give. It
needs the package."""

import json
import shutil
import subprocess
import sys
from collections.abc import Sequence

import numpy as np

import hard_markets
from counts import counts, csr_datasets
from harness import Lab, Record, Rows, program

# A command, its input and its keywords.
Job = tuple[str, str, Record]
IN_PYTHON = """
import json, sys, symnmf
command, given, keywords = json.loads(sys.argv[1])
getattr(symnmf, command)(given, **keywords)
"""
SAMPLED_MILLION: Job = "cluster", "planted:1000000", {"storage": "sampled"}


def jobs(lab: Lab) -> dict[str, tuple[Job, int]]:
    """Each with its repeats, of which a short job needs more."""
    prices, _ = hard_markets.market(np.random.default_rng(0), [60] * 50, 0.12, 1260)
    prices.to_csv(lab.work / "prices.csv", float_format="%.4f")
    matrix = str(lab.save(**csr_datasets(counts(5000, 10_000))))
    return {
        "planted:30000": (("cluster", "planted:30000", {}), 3),
        "TPDM million": (("cluster", "planted:1000000", {"measure": "tpdm"}), 2),
        "sampled million": (SAMPLED_MILLION, 2),
        "nmf": (("nmf", matrix, {"k": 20}), 9),
        "risk": (("risk", str(lab.work / "prices.csv"), {}), 9),
    }


def words_of(job: Job) -> list[str]:
    command, given, keywords = job
    return [command, given, *(f"--{name}={value}" for name, value in keywords.items())]


def alone(lab: Lab, job: Job, in_python: bool = False) -> Record:
    """The summary of a process that has no launcher, and is told nothing about threads."""
    line = [program(), *words_of(job), "-o", str(lab.out)]
    if in_python:
        call = [job[0], job[1], job[2] | {"output": str(lab.out)}]
        line = [sys.executable, "-c", IN_PYTHON, json.dumps(call)]
    shutil.rmtree(lab.out, ignore_errors=True)
    subprocess.run(line, check=True, capture_output=True)
    summary: Record = json.loads((lab.out / "summary.json").read_text())
    return summary


def on_ranks(lab: Lab, job: Job) -> Record:
    shutil.rmtree(lab.out, ignore_errors=True)
    return lab.run(*words_of(job))


def beside_ranks(lab: Lab, job: Job, repeats: int) -> Record:
    rounds = [(on_ranks(lab, job), alone(lab, job), alone(lab, job, True)) for _ in range(repeats)]
    ranks, command, python = np.median(
        [[run["seconds"]["total"] for run in runs] for runs in rounds], 0
    )
    return {
        "threads": rounds[0][1]["provenance"]["threads_per_rank"],
        "on ranks, s": ranks,
        "the command over that": command / ranks,
        "Python over that": python / ranks,
    }


def study(lab: Lab, only: Sequence[str] = ("",)) -> Rows:
    def wanted(name: str) -> bool:
        return any(part in name for part in only)

    lab.threads = 1
    for name, (job, repeats) in jobs(lab).items():
        if wanted(name):
            yield {"job": name} | beside_ranks(lab, job, repeats)
