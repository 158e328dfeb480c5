"""The report of `cluster`, `factor` and `risk`: what was found, and last how."""

from typing import Any

import h5py
import numpy as np

from .backtest import add_backtest
from .cluster_figures import add_structure, add_tree
from .diagnostics import add_diagnostics
from .member_tables import add_ambiguous, add_members, add_sectors
from .page import Page, listing
from .period import Period, period_of
from .portfolio import add_portfolios

MOST_CLUSTERS = 300
LEADERS = 6


def add_headline(page: Page) -> None:
    summary = page.summary
    if not summary.get("structure", True):
        page.banner("No groups were found beyond a common factor and noise.", urgent=True)
    facts: dict[str, object] = {"instruments": f"{summary['n']:,}", "clusters": summary["k"]}
    if "confident" in summary:
        facts["have confidence 0.9 or more"] = f"{summary['confident'] / summary['n']:.0%}"
    if "ari_vs_truth" in summary:
        facts["ARI against known groups"] = f"{summary['ari_vs_truth']:.3f}"
    held_out = summary.get("held_out", {})
    for grouping in ("clusters", "sectors"):
        if held_out.get(grouping) is not None:
            facts[f"explained by {grouping}, held out"] = f"{held_out[grouping]:.1%}"
    page.facts(facts)
    if held_out:
        page.paragraph(
            f"Held out: clusters were fitted again without the last {held_out['observations']:,} returns. The score is "
            "how much of an instrument's movement on those days, beyond the market's, the rest of its group explains."
        )
    if "confident" not in summary and summary["command"] != "factor":
        page.paragraph(
            "For each label's confidence and each cluster's stability, run again with --resamples 24."
        )


def add_cluster_table(page: Page, result: Any, period: Period, leaders: list[list[str]]) -> None:
    summary = page.summary
    sizes = summary["cluster_sizes"]
    columns: dict[str, list[Any]] = {"Cluster": list(range(len(sizes)))}
    if "off-sector" in summary.get("flags", {}):
        columns["Name"] = summary["cluster_names"]
    columns["Size"] = [f"{size:,}" for size in sizes]
    if "factor_returns" in result:
        returns = np.ma.masked_invalid(result["factor_returns"][:])
        columns[f"Return {period.unit}"] = [period.mean(x) for x in returns.mean(0).filled(np.nan)]
        columns["Volatility"] = [
            period.volatility(x) for x in returns.std(0, ddof=1).filled(np.nan)
        ]
    columns["Cohesion"] = [f"{x:.3g}" for x in result["cluster_dependence"][:].diagonal()]
    if "stability" in summary:
        columns["Stability"] = [f"{x:.2f}" for x in summary["stability"]]
    columns["Leading members"] = [
        listing(names[:LEADERS], size) for names, size in zip(leaders, sizes, strict=True)
    ]
    page.table(list(columns), list(zip(*columns.values(), strict=True))[:MOST_CLUSTERS])
    if "factor_returns" in result:
        page.paragraph(
            "Return and volatility are those of equal weights on a cluster's members, not compounded."
        )


def write_clusters(page: Page) -> None:
    summary = page.summary
    cells = [row["leading_members"] for row in page.rows_of("clusters.csv")]
    leaders = [cell.split(" | ") if cell else [] for cell in cells]
    with h5py.File(page.folder / "result.h5", locking=False) as result:
        period = period_of(result)
        names = summary.get(
            "cluster_names", [f"Like {each[0]}" if each else "empty" for each in leaders]
        )
        if period.description:
            page.paragraph(period.description)
        page.add_warnings()
        add_portfolios(page, result, period, names)
        if summary.get("backtest", {}).get("portfolios"):
            add_backtest(page)
        page.heading("Clusters")
        add_headline(page)
        add_cluster_table(page, result, period, leaders)
        if "off-sector" in summary.get("flags", {}):
            add_sectors(page, names)
        add_members(page, names)
        add_ambiguous(page, result, names)
        page.heading("How the clusters stand to each other")
        add_structure(
            page, result["cluster_dependence"][:], result["margins"][:][result["labels"][:] >= 0]
        )
        if summary["rank"]["rule"] == "hierarchy":
            add_tree(page, leaders)
        add_diagnostics(page, result)
