"""What the measuring scripts share: starting the program, and writing records and tables."""

import json
import os
import shlex
import shutil
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
FORMAT_VERSION = 1
Record = dict[str, Any]
Rows = Iterator[Record]
DECKS = ROOT / "inputs"
PEARSON: list[object] = ["--config", DECKS / "correlation.toml"]
STREAM: list[object] = ["--config", DECKS / "stream.toml"]


def program() -> str:
    """SYMNMF, or else the checkout's build, the one installed with these scripts, or that on PATH."""
    places = ROOT / "build" / "symnmf", ROOT.parent.parent / "bin" / "symnmf"
    found = next((str(place) for place in places if place.is_file()), shutil.which("symnmf"))
    return os.environ.get("SYMNMF") or found or "symnmf"


def launcher(ranks: int) -> list[str]:
    """SYMNMF_MPIEXEC may be a whole command, such as "srun --mpi=pmi2"."""
    default = "mpiexec.mpich" if shutil.which("mpiexec.mpich") else "mpiexec"
    return [*shlex.split(os.environ.get("SYMNMF_MPIEXEC") or default), "-n", str(ranks)]


@dataclass
class Lab:
    """Runs the program, with a folder for files and `out` for the last result."""

    work: Path
    ranks: int = 1
    threads: int = 0  # for each rank, or 0 for its share of the cores
    provenance: Record = field(default_factory=dict)

    @property
    def out(self) -> Path:
        return self.work / "out"

    def call(self, *words: object, ranks: int = 0) -> str:
        """What it printed. A failure raises with its message."""
        command = [*launcher(ranks or self.ranks), program(), *map(str, words)]
        settings = {"OMP_NUM_THREADS": str(self.threads)} if self.threads else {}
        done = subprocess.run(
            command,
            capture_output=True,
            text=True,
            stdin=subprocess.DEVNULL,
            env=os.environ | settings,
        )
        if done.returncode != 0:
            raise RuntimeError(f"{shlex.join(command)} failed:\n{done.stderr}")
        return done.stdout

    def run(self, *words: object, ranks: int = 0) -> Record:
        """The summary."""
        self.call(*words, "-o", self.out, ranks=ranks)
        summary: Record = json.loads((self.out / "summary.json").read_text())
        self.provenance = summary["provenance"] | {"arguments": None, "deck": None}
        return summary

    def plan(self, *words: object, ranks: int = 0) -> Record:
        return json.loads(self.call("plan", *words, "--json", ranks=ranks))

    def table(self, name: str) -> Any:
        import pandas as pd

        return pd.read_csv(self.out / f"{name}.csv", keep_default_na=False, na_values=[""])

    def dataset(self, name: str, file: Path | None = None) -> Any:
        import h5py

        with h5py.File(file or self.out / "result.h5") as opened:
            return opened[name][:]

    def save(self, **datasets: object) -> Path:
        """An HDF5 input, in place of the one before."""
        import h5py

        with h5py.File(self.work / "input.h5", "w") as file:
            file.update(datasets)
        return self.work / "input.h5"


def timed(work: Callable[..., Any], *arguments: object, **options: object) -> tuple[float, Any]:
    start = time.perf_counter()
    result = work(*arguments, **options)
    return time.perf_counter() - start, result


def pick(summary: Record, *keys: str) -> Record:
    return {key: summary[key] for key in keys}


def verdict(passed: object) -> str:
    return "pass" if passed else "FAIL"


def hardware(provenance: Record) -> str:
    device = provenance["gpu"] or f"{provenance['cpu']} ({provenance['simd']})"
    threads = provenance.get("threads_per_rank", 1)
    return f"{provenance['ranks']} rank(s) of {threads} thread(s) on {device}"


def write_record(path: Path, record: Record) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(
        json.dumps({"format_version": FORMAT_VERSION, **record}, indent=1, default=float) + "\n"
    )


def cell(value: Any) -> str:
    if isinstance(value, list | tuple):
        return " ".join(map(cell, value))
    return f"{value:.4g}" if isinstance(value, float) else "" if value is None else str(value)


def table(rows: Sequence[Record]) -> str:
    """Markdown, padded so that it also reads as plain text."""
    headings = list(dict.fromkeys(key for row in rows for key in row))
    cells = [headings, *([cell(row.get(key)) for key in headings] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in cells)
