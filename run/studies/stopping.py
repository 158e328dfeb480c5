"""Sends SIGUSR1 at random moments of several runs, times each exit, and checks each resume."""

import random
import shutil
import signal
import subprocess
import time
from pathlib import Path

from harness import Lab, Rows, launcher, program, timed, verdict

RUNS = {
    "default": "cluster planted:20000 -T 1000",
    "file": "cluster {work}/returns.h5 --measure tpdm",
    "recompute": "cluster planted:12000 -T 500 --storage recompute",
    "AdaGrad": "cluster planted:5000 -T 500 --solver adagrad",
    "cross-validation": "cluster planted:3000 -T 500 --k cv",
    "hierarchy": "cluster planted:5000 -T 500 --hierarchy",
    "monitor": "monitor planted:500 -T 3000 --window 1000 --stride 50",
}
MOST_SECONDS = 10


def outcome(folder: Path) -> list[list[str]]:
    """Each instrument's label, or each window's alarms."""
    if (folder / "signals.csv").exists():
        return [line.split(",")[-1:] for line in (folder / "signals.csv").read_text().splitlines()]
    return [line.split(",")[:2] for line in (folder / "labels.csv").read_text().splitlines()]


def seconds_to_stop(arguments: list[str], ranks: int, moment: float) -> float:
    command = [*launcher(ranks), program(), *arguments]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as job:
        time.sleep(moment)
        job.send_signal(signal.SIGUSR1)
        sent = time.monotonic()
        try:
            job.wait(3 * MOST_SECONDS)
        except subprocess.TimeoutExpired:
            job.terminate()
        return time.monotonic() - sent


def study(lab: Lab, moments: int = 20) -> Rows:
    lab.call("generate", "-n", 60000, "-o", lab.work / "returns.h5")
    for name, text in RUNS.items():
        arguments, chance = text.format(work=lab.work).split(), random.Random(text)
        whole, expected = timed(lab.run, *arguments)[0], outcome(lab.out)
        delays, stopped, right = [], 0, 0
        for _ in range(moments):
            shutil.rmtree(lab.out)
            delays.append(
                seconds_to_stop(
                    [*arguments, "-o", str(lab.out)], lab.ranks, chance.uniform(0, whole)
                )
            )
            if not (lab.out / "summary.json").exists():
                stopped += 1
                lab.run(*arguments, "--resume")
            right += outcome(lab.out) == expected
        passed = right == moments and max(delays) < MOST_SECONDS
        yield {
            "run": name,
            "seconds": whole,
            "stopped early": stopped,
            "slowest exit, s": max(delays),
            "right": right,
            "verdict": verdict(passed),
        }
