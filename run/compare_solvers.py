"""Runs all five solvers on planted and real matrices, and rewrites the table in docs/."""

import argparse
import os
import tempfile
from pathlib import Path

from harness import ROOT, call, hardware, summary_of, table

SOLVERS = ["subspace", "adaptgrow", "adagrad", "svrg", "kmeans"]
HEADER = """# The solvers compared

`make solvers` writes this page; with `SYMNMF_DATA` set it adds the S&P 500 sets, scored against
GICS sectors. Each row is one `symnmf factor` with default options at the true rank. The time is
`seconds.solve`, with {hardware}. At these sizes `adaptgrow` starts at φ = 1, where it is
`adagrad`, and `svrg` uses φ = 0.5. A star marks a run that stopped at its limit.

"""


def cases() -> list[tuple[str, list[object], list[object]]]:
    """A name, the arguments of `matrix`, and those of `factor`."""
    decks = ROOT / "inputs"
    found: list[tuple[str, list[object], list[object]]] = [
        (
            "Sectors, correlation, n = 4,000",
            ["planted:4000", "--config", decks / "correlation.toml"],
            ["--k", 24],
        ),
        (
            "Sectors, TPDM, n = 4,000",
            ["planted:4000", "--config", decks / "tpdm.toml"],
            ["--k", 24],
        ),
        (
            "Mixing, correlation, n = 2,025",
            ["planted:2025", "--config", decks / "mixing-correlation.toml"],
            ["--k", 45],
        ),
        (
            "Mixing, TPDM, n = 2,025",
            ["planted:2025", "--config", decks / "mixing-tpdm.toml"],
            ["--k", 45],
        ),
    ]
    if "SYMNMF_DATA" in os.environ:
        markets = Path(os.environ["SYMNMF_DATA"]) / "markets"
        for name, stem, k in [
            ("2007–2016, n = 453", "loggle_2007_2016", 11),
            ("2003–2007, n = 452", "huge_2003_2007", 10),
        ]:
            truth = markets / f"{stem}_sectors.csv"
            found.append(
                (f"S&P 500 {name}", [markets / f"{stem}_prices.csv"], ["--k", k, "--truth", truth])
            )
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ranks", type=int, default=2)
    parser.add_argument("--page", type=Path, default=ROOT / "docs" / "solvers.md")
    arguments = parser.parse_args()
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        for name, build, solve in cases():
            call(["matrix", *build, "-o", work / "S.h5"], arguments.ranks)
            for solver in SOLVERS:
                run = summary_of(
                    ["factor", work / "S.h5", *solve, "--solver", solver],
                    work / "out",
                    arguments.ranks,
                )
                passes = f"{run['passes']}{'' if run['converged'] else '*'}"
                figures = [
                    f"{run['seconds']['solve']:.3f}",
                    f"{run['relative_error']:.5g}",
                    f"{run['ari_vs_truth']:.3f}",
                ]
                rows.append([name if solver == SOLVERS[0] else "", solver, passes, *figures])
    text = table(["Matrix", "Solver", "Passes", "Seconds", "Relative error", "ARI"], rows)
    arguments.page.write_text(HEADER.format(hardware=hardware(run["provenance"])) + text + "\n")
    print(text)


if __name__ == "__main__":
    main()
