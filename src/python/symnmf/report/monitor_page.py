"""The report of `monitor`: the newest window's state, the events that matter, and the signals."""

from collections import defaultdict
from typing import Any

import h5py
import numpy as np

from .monitor_figures import add_dependence, add_heat_maps, add_signals, severity
from .page import Page, Row, listing, texts

LEADING_EVENTS = 5


def add_state(page: Page, last: str, episodes: list[Row]) -> None:
    """Older folders have no `latest`, and none of its details, so episodes tell the same."""
    latest = page.summary.get("latest", {"window_end": last})
    running = [episode for episode in episodes if episode["end"] == latest["window_end"]]
    current = latest.get("details", running)
    kinds = ", ".join(sorted({alarm["kind"] for alarm in current}))
    state = f"alarm ({kinds})" if current else "no alarm"
    page.banner(f"{latest['window_end']}: {state}", urgent=bool(current))
    for alarm in current:
        page.paragraph("{kind} in {measure}: {detail}.".format_map(alarm))
    if episodes and not current:
        newest = max(episodes, key=lambda episode: (len(episode["end"]), episode["end"]))
        page.paragraph("The last alarm was {kind}, until {end}.".format_map(newest))
    for silent in page.summary.get("silent_alarms", []):
        page.paragraph("{kind} in {measure} has little or no power: {reason}.".format_map(silent))


def leading_events(page: Page, episodes: list[Row]) -> list[dict[str, Any]]:
    """The most severe first. In a folder from before events, each episode stands for one."""
    if "events" in page.summary:
        return list(page.summary["events"])
    ranked = sorted(episodes, key=severity, reverse=True)[:20]
    return [episode | {"severity": severity(episode)} for episode in ranked]


def titled(page: Page, episode: Row, cluster: str, otherwise: str = "") -> str:
    """With its name by --truth, if it has one."""
    names = page.summary["episodes"][int(episode["episode"])].get("cluster_names")
    name = (names and names[int(cluster)]) or otherwise
    return f"{cluster} ({name})" if name else cluster


def add_moves(page: Page, episode: Row) -> None:
    routes = defaultdict(list)
    for move in page.rows_of("moves.csv"):
        if move["episode"] == episode["episode"]:
            routes[titled(page, episode, move["from"]), titled(page, episode, move["to"])].append(
                move["instrument"]
            )
    largest = sorted(routes.items(), key=lambda route: -len(route[1]))[:12]
    page.table(
        ["From", "To", "Instruments", "Which (moves.csv has all)"],
        ([*route, len(names), listing(names[:10], len(names))] for route, names in largest),
    )


def add_pairs(page: Page, result: Any, episode: Row, peak: int) -> None:
    for event in page.rows_of("events.csv") if "events" in page.summary else []:
        if episode["episode"] in event["episodes"].split(";") and event.get("fall_days"):
            fell, days = (event[key].split(";") for key in ("instruments", "fall_days"))
            page.paragraph(
                f"On {listing(days[:12], len(days))}, these fell behind the market: "
                f"{listing(fell[:30], len(fell))}."
            )
    labels = result[episode["measure"]]["labels"][peak]

    def cluster(number: str) -> str:
        members = result["instruments"][np.flatnonzero(labels == int(number))[:3]]
        return titled(page, episode, number, ", ".join(texts(members)))

    rows = [
        [cluster(pair["cluster_a"]), cluster(pair["cluster_b"]), pair["score"]]
        + [
            f"{float(pair[key + '_before']):.{digits}f} → {float(pair[key]):.{digits}f}"
            for key, digits in (("joint_crashes", 0), ("tpdm", 2), ("correlation", 2))
        ]
        for pair in page.rows_of("co_crashes.csv")
        if pair["episode"] == episode["episode"]
    ]
    page.table(
        ["Cluster", "With", "Score", "Joint crash days", "Tail dependence", "Correlation"], rows[:6]
    )


def add_events(page: Page, events: list[dict[str, Any]], folded: str = "") -> None:
    page.table(
        ["Start", "End", "Kind", "Times its limit", "What happened"],
        ([e["start"], e["end"], e["kind"], f"{e['severity']:.1f}", e["detail"]] for e in events),
        folded,
    )


def write_monitor(page: Page) -> None:
    summary, episodes = page.summary, list(page.rows_of("episodes.csv"))
    events = leading_events(page, episodes)
    with h5py.File(page.folder / "result.h5", locking=False) as result:
        ends = texts(result["window_end"])
        add_state(page, ends[-1], episodes)
        page.facts(
            {
                "instruments": f"{summary['n']:,}",
                "clusters": summary["k"],
                "windows": summary["windows"],
                "window, stride": f"{summary['window']}, {summary['stride']}",
                "events": summary.get("event_count", len(episodes)),
            }
        )
        page.heading("The most severe events")
        if events:
            add_events(page, events[:LEADING_EVENTS])
        else:
            page.paragraph("No signal passed its limit.")
        if lesser := events[LEADING_EVENTS:]:
            add_events(page, lesser, f"The next {len(lesser)}")
        page.heading("Signals")
        add_signals(page, result, ends, episodes)
        add_dependence(page, result, ends)
        if detailed := [event for event in events if event["kind"] in ("membership", "co-crash")]:
            page.heading("Who moved, and who fell together")
        for event in detailed:
            episode = episodes[int(event["episode"])]
            page.heading("{kind} in {measure}, strongest at {peak}".format_map(episode), 3)
            if episode["kind"] == "membership":
                add_moves(page, episode)
            else:
                add_pairs(page, result, episode, ends.index(episode["peak"]))
        add_heat_maps(page, result, ends, episodes)
    if summary["warnings"]:
        page.heading("Warnings")
        page.add_warnings()
