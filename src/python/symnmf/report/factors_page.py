"""The page of `nmf` and `svd`."""

import h5py
import numpy as np

from .diagnostics import add_validation
from .page import BLUE, Page, log_scale, new_figure, texts


def leaders(names: list[str], weights: np.ndarray) -> str:
    return ", ".join(names[at] for at in np.argsort(-np.abs(weights))[:6] if weights[at] != 0)


def add_line(page: Page, name: str, values: np.ndarray, across: str, caption: str) -> None:
    figure = new_figure()
    axes = figure.add_subplot()
    axes.plot(values, "o-" if len(values) < 60 else "-", color=BLUE, markersize=3)
    axes.set(title=name.capitalize(), xlabel=across)
    axes.locator_params(axis="x", integer=True)
    if values.min() > 0:
        log_scale(axes)
    page.figure(name, figure, caption)


def add_stability(page: Page, stability: list[float], restarts: int) -> None:
    figure = new_figure()
    axes = figure.add_subplot()
    axes.bar(range(len(stability)), stability, color=BLUE)
    axes.set(title="Stability", xlabel="factor", ylim=(0, 1))
    axes.locator_params(axis="x", integer=True)
    page.figure(
        "stability",
        figure,
        f"The median cosine of each factor with its match in the other {restarts - 1} fits. A factor "
        "near 1 is found from most starts; a low one depends on the start, and k may be too large.",
    )


def write_factors(page: Page) -> None:
    summary = page.summary
    stability, dispersion = summary.get("stability"), summary.get("dispersion")
    page.facts(
        {
            "matrix": f"{summary['rows']:,} × {summary['columns']:,}",
            "factors": summary["k"],
            "relative error": f"{summary['relative_error']:.3g}",
            "iterations": summary["iterations"],
            "seconds": f"{summary['seconds']['total']:.3g}",
        }
        | ({"dispersion": f"{dispersion:.3g}"} if dispersion else {})
    )
    page.add_warnings()
    with h5py.File(page.folder / "result.h5") as result:
        rows, columns = texts(result["instruments"][:]), texts(result["columns"][:])
        if summary["command"] == "nmf":
            left, right = result["W"][:], result["H"][:].T
            sizes = result["d"][:] * left.sum(0) * right.sum(0)
            objective, measure = result["history/objective"][:], "the sum of its entries"
        else:
            left, right, sizes = result["U"][:], result["V"][:], result["singular_values"][:]
            objective, measure = [], "its singular value"
    page.heading("Factors")
    table = {
        "Factor": range(len(sizes)),
        "Size": [f"{size:.4g}" for size in sizes],
        **({"Stability": [f"{value:.2f}" for value in stability]} if stability else {}),
        "Leading rows": [leaders(rows, factor) for factor in left.T],
        "Leading columns": [leaders(columns, factor) for factor in right.T],
    }
    page.table(list(table), zip(*table.values(), strict=True))
    if stability:
        add_stability(page, stability, summary["options"]["restarts"])
    page.heading("Fit")
    add_line(page, "sizes", sizes, "factor", f"A factor's size is {measure}.")
    if len(objective) > 0:
        add_line(page, "objective", objective, "iteration", "The loss and the penalties.")
    if "rank" in summary:
        add_validation(page, "mean loss")
