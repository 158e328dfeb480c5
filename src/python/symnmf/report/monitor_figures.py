"""The figures of a monitor: signals with their limits, and dependence between clusters."""

from typing import Any

import numpy as np

from .page import BLUE, GREEN, GREY, RED, Page, Row, heat_map, new_figure

OF_LOSSES = ("tpdm", "losses")
# For each dataset, its alarm and its axis. A folder of matrices has only the last three.
SIGNALS = {
    "moved": ("membership", "share that moved"),
    "recent_level": ("level", "recent over usual\nco-movement"),
    "joint_shocks": ("co-crash", "joint shocks (z)"),
    "worst_day": ("crash", "worst day over\nlargest move"),
    "frozen_days": ("frozen", "days standing still"),
    "membership": ("membership", "stability (ARI)"),
    "level": ("level", "mean dependence"),
    "co-crash": ("co-crash", "co-crash score"),
}


def tail_measure(page: Page) -> str:
    """The first measure of losses, or else the first of all."""
    measures: list[str] = page.summary["measures"]
    return next((measure for measure in measures if measure in OF_LOSSES), measures[0])


def severity(episode: Row) -> float:
    """How many times its limit the peak is. Stability counts by what it lacks of 1."""
    value, limit = float(episode["value"]), float(episode["limit"])
    return (1 - value) / (1 - limit) if value < limit else value / limit


def axis_of(ends: list[str]) -> np.ndarray:
    if all(end.isdigit() for end in ends):
        return np.array(ends, dtype=int)
    if any(end.isdigit() for end in ends):
        return np.arange(len(ends))
    return np.array(ends, dtype=object).astype("datetime64[s]")


def signals_in_force(page: Page, group: Any, measure: str) -> list[str]:
    by_moves = "moved" in group and page.summary["options"].get("membership-rule") != "stability"
    names = ["moved" if by_moves else "membership", "recent_level" if "moved" in group else "level"]
    for name in ("worst_day", "frozen_days"):
        if name in group and np.greater(*group[name][:].T).any():
            names.append(name)
    if measure not in OF_LOSSES:
        return names
    if "joint_shocks" not in group:
        return [*names, "co-crash"]
    return [*names, "joint_shocks"] + ["co-crash"] * bool((group["co-crash"][:, 0] > 0).any())


def add_signals(page: Page, result: Any, ends: list[str], episodes: list[Row]) -> None:
    times = axis_of(ends)
    for measure in page.summary["measures"]:
        names = signals_in_force(page, result[measure], measure)
        figure = new_figure(10, 0.5 + 1.4 * len(names))
        panels = figure.subplots(len(names), sharex=True)
        for axes, name in zip(panels, names, strict=True):
            kind, label = SIGNALS[name]
            value, limit = result[measure][name][:].T
            fired = value < limit if name == "membership" else value > limit
            axes.plot(times, value, color=BLUE, linewidth=1.2, label="signal")
            axes.plot(times, limit, color=GREEN, linewidth=1, linestyle="--", label="limit")
            axes.plot(times[fired], value[fired], "o", color=RED, markersize=2.5, label="alarm")
            for episode in episodes:
                if (episode["measure"], episode["kind"]) == (measure, kind):
                    edges = (times[ends.index(episode[edge])] for edge in ("start", "end"))
                    axes.axvspan(*edges, color=RED, alpha=0.12)
            axes.set_ylabel(label)
        panels[0].set_title(measure, loc="left", fontweight="bold")
        panels[-1].set_xlabel("end of window")
        figure.legend(
            *panels[0].get_legend_handles_labels(), loc="upper right", ncols=3, borderaxespad=0
        )
        page.figure(
            f"signals_{measure}",
            figure,
            "Each limit comes from the past only. Episodes are shaded.",
        )


def medians(rows: np.ndarray) -> np.ndarray:
    return np.asarray(np.ma.median(np.ma.masked_invalid(rows), axis=1).filled(np.nan))


def add_dependence(page: Page, result: Any, ends: list[str]) -> None:
    measure, k = tail_measure(page), page.summary["k"]
    if k < 2:
        return
    has_ranks = "correlation" in result[measure]
    tables = result[measure]["correlation" if has_ranks else "dependence"][:].reshape(-1, k, k)
    tables = np.where(tables == 0, np.nan, tables)  # of a cluster without members
    first, second = np.triu_indices(k, 1)
    pairs, times = tables[:, first, second], axis_of(ends)
    figure = new_figure(10, 3)
    axes = figure.subplots()
    axes.fill_between(
        times,
        np.fmin.reduce(pairs, axis=1),
        np.fmax.reduce(pairs, axis=1),
        color=GREY,
        alpha=0.25,
        label="range over pairs",
    )
    axes.plot(times, medians(pairs), color=BLUE, label="median pair")
    axes.plot(times, medians(tables.diagonal(0, 1, 2)), color=GREEN, label="median within")
    axes.set(xlabel="end of window", ylabel="rank correlation" if has_ranks else measure)
    axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=3)
    page.heading("Dependence between clusters")
    page.figure(
        "dependence_over_time",
        figure,
        "Mean dependence between the members of two clusters, and within one. "
        "Where the two lines meet, clusters no longer spread risk.",
    )


def add_heat_maps(page: Page, result: Any, ends: list[str], episodes: list[Row]) -> None:
    measure, k = tail_measure(page), page.summary["k"]
    group = result[measure]
    crashes = [episode for episode in episodes if episode["kind"] == "co-crash"]
    crisis = (
        ends.index(max(crashes, key=severity)["peak"])
        if crashes
        else int(np.nanargmax(group["level"][:, 0]))
    )
    calm = max(crisis - page.summary["lag"], 0)
    if calm == crisis:
        calm = int(np.nanargmin(group["level"][:, 0]))
    tables = {measure: group["dependence"]}
    if measure in OF_LOSSES:
        tables["rank correlation"] = group["correlation"]
    figure = new_figure(8.4, 3.5 * len(tables))
    for row, (name, table) in zip(
        figure.subplots(len(tables), 2, squeeze=False), tables.items(), strict=True
    ):
        pair = table[:].reshape(-1, k, k)[[calm, crisis]]
        pair[:, range(k), range(k)] = np.nan
        top = max(np.nanmax(pair, initial=0), 0.3)
        low = np.nanmin(pair, initial=top)
        for axes, values, window, word in zip(
            row, pair, (calm, crisis), ("calm", "crisis"), strict=True
        ):
            image = heat_map(axes, values, top, f"{name}, {word}: {ends[window]}")
            image.set_clim(low, top)
        figure.colorbar(image, ax=row, shrink=0.9)
    page.heading("Calm against crisis")
    reason = "strongest co-crash" if crashes else "highest mean dependence"
    page.figure(
        "calm_and_crisis",
        figure,
        f"Mean dependence between clusters in the window with the {reason}, and in a calmer one.",
    )
