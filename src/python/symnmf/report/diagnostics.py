"""How the rank was chosen, and how the solver fared."""

from typing import Any

import numpy as np

from .page import BLUE, GREY, RED, Page, log_scale, new_figure

RULES = {
    "given": "The rank was given.",
    "gap": "The rank is at the last gap above the noise.",
    "marchenko-pastur": "The rank counts the eigenvalues of the plain correlation that stand above its noise.",
    "one-factor": "One eigenvalue stands alone.",
    "cross-validation": "The rank was cross-validated.",
    "partners": "The rank counts small groups from how many close partners each instrument has.",
    "finest": "The rank is the finest level: no further split raises the score of the clusters.",
    "hierarchy": "The rank is the number of leaves of the tree.",
}


def add_spectrum(page: Page, result: Any) -> None:
    k, rank = page.summary["k"], page.summary["rank"]
    values = np.array(rank.get("spectrum", result["eigenvalues"][:]))
    figure = new_figure()
    axes = figure.add_subplot()
    places = np.flatnonzero(values > 0)
    axes.scatter(
        places + 1, values[places], s=14, c=[BLUE if place < k else GREY for place in places]
    )
    axes.axvline(k + 0.5, color=RED, linewidth=1, label=f"k = {k}")
    axes.set(title="Spectrum", xlabel="index", ylabel="eigenvalue of S")
    axes.locator_params(axis="x", integer=True)
    log_scale(axes)
    axes.legend()
    second = rank.get("runner_up", {"k": 0})
    also = (
        f" The runner-up is {second['k']}, with a ratio of {second['ratio']:.2f}."
        if second["k"]
        else ""
    )
    if rank.get("k_before_merging", k) != k:
        also += f" Of the {rank['k_before_merging']} clusters that it gave, {k} are distinct."
    for level in rank.get("levels", []):
        if level != k:
            also += f" There is a {'broader' if level < k else 'finer'} level at {level}."
    page.figure(
        "spectrum",
        figure,
        RULES[rank["rule"]] + also + " Eigenvalues past the rank are rough estimates.",
    )


def add_validation(page: Page, measure: str = "relative error") -> None:
    curve = page.summary["rank"]["curve"]
    figure = new_figure()
    axes = figure.add_subplot()
    axes.plot(curve["k"], curve["held_out_error"], "o-", color=BLUE, markersize=3, label="held out")
    axes.plot(curve["k"], curve["fitted_error"], color=GREY, label="fitted")
    axes.axvline(page.summary["k"], color=RED, linewidth=1)
    axes.set(title="Cross-validation", xlabel="rank", ylabel=measure)
    axes.locator_params(axis="x", integer=True)
    log_scale(axes)
    axes.legend()
    page.figure(
        "cross_validation", figure, "The rank is where the error on held-out entries stops falling."
    )


def add_convergence(page: Page, history: Any) -> None:
    figure = new_figure()
    axes = figure.add_subplot()
    marker = "o" if len(history["passes"]) < 40 else ""
    for name, colour in (("relative_error", BLUE), ("residual", GREY)):
        values = np.maximum(history[name][:], 1e-12)
        axes.plot(
            history["passes"][:],
            values,
            marker=marker,
            markersize=4,
            color=colour,
            label=name.replace("_", " "),
        )
    axes.set(title="Convergence", xlabel="passes over S")
    axes.locator_params(axis="x", integer=True, min_n_ticks=1)
    log_scale(axes)
    axes.legend()
    state = "converged" if page.summary["converged"] else "stopped at its limit"
    page.figure("convergence", figure, f"The {page.summary['options']['solver']} solver {state}.")


def add_diagnostics(page: Page, result: Any) -> None:
    summary = page.summary
    page.heading("Rank and fit")
    error = f"{summary['relative_error']:.3g}"
    fit = {"relative error": error, "passes": summary["passes"]}
    if sampling := summary.get("sampling"):
        low, high = sampling["error_interval"]
        fit = {
            "estimated relative error": f"{error} ({low:.3g} to {high:.3g})",
            "landmarks": sampling["landmarks"],
        }
    page.facts(fit | {"seconds": f"{summary['seconds']['total']:.3g}"})
    add_spectrum(page, result)
    if "curve" in summary["rank"]:
        add_validation(page)
    if len(result["history/passes"]) > 0:
        add_convergence(page, result["history"])
