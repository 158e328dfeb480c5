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


def write_factors(page: Page) -> None:
    summary = page.summary
    page.facts(
        {
            "matrix": f"{summary['rows']:,} × {summary['columns']:,}",
            "factors": summary["k"],
            "relative error": f"{summary['relative_error']:.3g}",
            "iterations": summary["iterations"],
            "seconds": f"{summary['seconds']['total']:.3g}",
        }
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
    page.table(
        ["Factor", "Size", "Leading rows", "Leading columns"],
        (
            [c, f"{size:.4g}", leaders(rows, left[:, c]), leaders(columns, right[:, c])]
            for c, size in enumerate(sizes)
        ),
    )
    page.heading("Fit")
    add_line(page, "sizes", sizes, "factor", f"A factor's size is {measure}.")
    if len(objective) > 0:
        add_line(page, "objective", objective, "iteration", "The loss and the penalties.")
    if "rank" in summary:
        add_validation(page, "mean loss")
