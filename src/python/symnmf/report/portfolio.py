"""The risk of holdings, from `portfolio` or `risk --portfolio`."""

from dataclasses import dataclass
from typing import Any

import h5py
import numpy as np

from .member_tables import named
from .monitor_figures import axis_of
from .page import BLUE, GREY, RED, Page, Row, new_figure, texts
from .period import Period, period_of

MOST_ROWS = 15
MOST_BARS = 10
MOST_FUNDS = 10
WORST_DAYS = 5


@dataclass
class Fund:
    """One fund's part of the page."""

    page: Page
    name: str  # empty if it is the only one
    number: int
    figures: dict[str, Any]
    period: Period
    clusters: list[str]

    @property
    def in_money(self) -> bool:
        return self.figures.get("unit") == "money"

    def amount(self, value: object) -> str:
        if value is None or value == "":
            return ""
        number = float(str(value))
        if not self.in_money:
            return f"{number:.2%}"
        return f"{number:.3g}" if abs(number) < 10 else f"{number:,.0f}"

    def yearly(self, value: object) -> str:
        """A volatility over the forecast's horizon, as one over the period's unit."""
        daily = float(str(value)) / np.sqrt(self.figures.get("forecast_days", 1))
        if self.in_money:
            return self.amount(daily * np.sqrt(self.period.steps))
        return self.period.volatility(daily)

    def rows(self, file: str) -> list[Row]:
        rows = self.page.rows_of(file) if (self.page.folder / file).exists() else []
        return [row for row in rows if row.get("portfolio", "") == self.name]

    def largest(self, file: str) -> list[Row]:
        return sorted(self.rows(file), key=lambda row: -abs(float(row["share"])))

    def factor(self, name: str) -> str:
        number = name.removeprefix("cluster_")
        return name.replace("_", " ") if number == name else named(number, self.clusters)


def add_figures(fund: Fund) -> None:
    figures, unit = fund.figures, fund.period.unit
    facts: dict[str, object] = {}
    if "gross" in figures:
        facts = {f"{side} exposure": fund.amount(figures[side]) for side in ("gross", "net")}
    facts[f"volatility {unit}"] = fund.yearly(figures["volatility"])
    if level := figures.get("level"):
        horizon = f"{100 * level:g}%, {figures.get('forecast_days', 1)} period(s)"
        facts[f"value at risk, {horizon}"] = fund.amount(figures["value_at_risk"])
        facts["expected shortfall"] = fund.amount(figures["expected_shortfall"])
    if "beta" in figures:
        facts[f"tracking error {unit}"] = fund.yearly(figures["tracking_error"])
        facts["beta to the benchmark"] = f"{figures['beta']:.2f}"
    facts["of its variance is specific"] = f"{figures['specific_share']:.0%}"
    facts["independent bets"] = f"{figures['effective_bets']:.1f}"
    fund.page.facts(facts)
    if abs((ratio := figures.get("history_ratio", 1)) - 1) > 0.05:
        fund.page.paragraph(
            f"The history of these holdings contradicts the factor model, so its volatility is multiplied by {ratio:.2f}."
        )


def add_charts(fund: Fund, result: Any) -> None:
    if factors := fund.largest("risk_by_factor.csv")[:MOST_BARS][::-1]:
        figure = new_figure()
        axes = figure.subplots()
        shares = [100 * float(row["share"]) for row in factors]
        axes.barh(range(len(shares)), shares, color=[BLUE if x > 0 else RED for x in shares])
        axes.set_yticks(range(len(shares)), [fund.factor(row["factor"]) for row in factors])
        axes.set(xlabel="share of the variance, %", title="Where the risk comes from")
        fund.page.figure(
            f"attribution_{fund.number}", figure, "The largest sources. A red one hedges the rest."
        )
    if "portfolio_returns" not in result:
        return
    scale = 1 if fund.in_money else 100
    returns, forecasts = (
        scale * result[f"portfolio_{x}"][fund.number] for x in ("returns", "volatilities")
    )
    times = axis_of(texts(result["dates"])) if "dates" in result else np.arange(len(returns))
    figure = new_figure()
    axes = figure.subplots()
    axes.plot(times, returns, ".", color=GREY, markersize=2)
    for side in (-2, 2):
        axes.plot(times, side * forecasts, color=BLUE, linewidth=1)
    axes.set(ylabel="money" if fund.in_money else "%", title="Returns against forecasts")
    axes.tick_params("x", labelrotation=30)
    fund.page.figure(
        f"history_{fund.number}",
        figure,
        "What today's holdings would have earned, within twice the volatility that their earlier returns forecast.",
    )


def add_attribution(fund: Fund) -> None:
    active = ["active_weight", "active_contribution"] if "beta" in fund.figures else []
    columns = ["Held", "Contribution to volatility", "Share"]
    columns += ["Active", "Contribution to tracking error"][: len(active)]

    def figures(row: Row) -> list[str]:
        cells = [
            fund.amount(row["weight"]),
            fund.yearly(row["contribution"]),
            f"{float(row['share']):.1%}",
        ]
        return cells + (
            [fund.amount(row[active[0]]), fund.yearly(row[active[1]])] if active else []
        )

    for key in ("group", "cluster"):
        rows = [
            [
                named(row[key], fund.clusters) if key == "cluster" else row[key],
                row["positions"],
                *figures(row),
            ]
            for row in fund.largest(f"risk_by_{key}.csv")
            if row["positions"] != "0" or (active and float(row[active[0]]))
        ]
        headings = [key.capitalize(), "Positions", *columns]
        if rows:
            fund.page.table(headings, rows[:MOST_ROWS])
        if rest := rows[MOST_ROWS:]:
            fund.page.table(headings, rest, f"The other {len(rest)} {key}s")
    fund.page.table(
        ["Position, the largest risks first", "Cluster", *columns, "Part of the shortfall"],
        (
            [
                row["instrument"],
                named(row["cluster"], fund.clusters),
                *figures(row),
                fund.amount(row.get("shortfall")),
            ]
            for row in fund.largest("risk_by_position.csv")[:MOST_ROWS]
        ),
    )


def add_losses(fund: Fund) -> None:
    if scenarios := fund.figures.get("scenarios"):
        fund.page.table(
            ["Scenario", "Return"], ([name, fund.amount(x)] for name, x in scenarios.items())
        )
    rows = []
    for day in fund.rows("worst_days.csv")[:WORST_DAYS]:
        parts = {key: float(cell) for key, cell in day.items() if "cluster" in key}
        most = max(parts, key=parts.__getitem__)
        cluster = "-1" if most == "no_cluster" else most.removeprefix("cluster_")
        rows.append(
            [
                day["date"],
                fund.amount(day["loss"]),
                named(cluster, fund.clusters),
                fund.amount(parts[most]),
            ]
        )
    if rows:
        fund.page.table(
            ["Worst days for these holdings", "Loss", "Most of all in", "Its part"], rows
        )


def add_portfolios(page: Page, result: Any, period: Period, clusters: list[str]) -> None:
    """Does nothing for a run without holdings."""
    summary = page.summary
    entries = (
        {"": summary["portfolio"]} if "portfolio" in summary else summary.get("portfolios", {})
    )
    funds = [
        Fund(page, name, at, entries[name], period, clusters) for at, name in enumerate(entries)
    ]
    if len(funds) > 1:
        page.table(
            ["Fund", "Gross", "Net", f"Volatility {period.unit}", "Value at risk"],
            (
                [
                    x.name,
                    x.amount(x.figures["gross"]),
                    x.amount(x.figures["net"]),
                    x.yearly(x.figures["volatility"]),
                    x.amount(x.figures["value_at_risk"]),
                ]
                for x in funds
            ),
        )
    for fund in funds[:MOST_FUNDS]:
        page.heading(fund.name or "The portfolio")
        add_figures(fund)
        add_charts(fund, result)
        add_losses(fund)
        add_attribution(fund)


def write_portfolio(page: Page) -> None:
    leaders = page.summary.get("leading_members", [])
    names = page.summary.get(
        "cluster_names", [f"Like {each[0]}" if each else "empty" for each in leaders]
    )
    with h5py.File(page.folder / "result.h5", locking=False) as result:
        period = period_of(result)
        page.paragraph(period.description)
        page.add_warnings()
        add_portfolios(page, result, period, names)
