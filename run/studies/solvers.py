"""All five solvers at the true rank, on planted matrices and on the S&P 500 sets in a folder."""

from pathlib import Path

from harness import DECKS, Lab, Rows, pick

PLANTED = {
    "correlation": (4000, 24),
    "tpdm": (4000, 24),
    "mixing-correlation": (2025, 45),
    "mixing-tpdm": (2025, 45),
}


def study(lab: Lab, markets: Path | None = None) -> Rows:
    cases: dict[str, tuple[list[object], list[object]]] = {
        deck: ([f"planted:{n}", "--config", DECKS / f"{deck}.toml"], ["--k", k])
        for deck, (n, k) in PLANTED.items()
    }
    for stem, k in (("loggle_2007_2016", 11), ("huge_2003_2007", 10)) if markets else ():
        cases[stem] = (
            [f"{markets}/{stem}_prices.csv"],
            ["--k", k, "--truth", f"{markets}/{stem}_sectors.csv"],
        )
    for name, (build, solve) in cases.items():
        lab.call("matrix", *build, "-o", lab.work / "S.h5")
        for solver in ("subspace", "adaptgrow", "adagrad", "svrg", "kmeans"):
            run = lab.run("factor", lab.work / "S.h5", *solve, "--solver", solver)
            figures = pick(run, "passes", "converged", "relative_error", "ari_vs_truth")
            yield {"matrix": name, "solver": solver, "seconds": run["seconds"]["solve"]} | figures
