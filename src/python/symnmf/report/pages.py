"""The page of a folder, whichever command wrote it."""

import json
from pathlib import Path

import matplotlib

from .clusters_page import write_clusters
from .factors_page import write_factors
from .monitor_page import write_monitor
from .page import PLOT_STYLE, Page
from .portfolio import write_portfolio

FORMAT_VERSION = 1


def page_of(folder: Path) -> Page:
    summary = json.loads((folder / "summary.json").read_text(encoding="utf-8"))
    if summary["format_version"] > FORMAT_VERSION:
        raise ValueError(
            f"its format version, {summary['format_version']}, is from a later release"
        )
    writers = dict.fromkeys(("cluster", "factor", "risk"), write_clusters) | {
        "monitor": write_monitor,
        "portfolio": write_portfolio,
        "nmf": write_factors,
        "svd": write_factors,
    }
    if summary["command"] not in writers:
        raise ValueError(f"it comes from `{summary['command']}`")
    page = Page(folder, summary, FORMAT_VERSION)
    with matplotlib.rc_context(PLOT_STYLE):
        writers[summary["command"]](page)
    page.add_run_details()
    return page
