"""What `risk --portfolio` found."""

from .member_tables import named
from .page import Page, Row
from .period import Period

MOST_ROWS = 15
WORST_DAYS = 5


def add_portfolio(page: Page, period: Period, names: list[str]) -> None:
    def largest(file: str) -> list[Row]:
        return sorted(page.rows_of(file), key=lambda row: -abs(float(row["share"])))

    def figures(row: Row) -> list[str]:
        contribution = period.volatility(float(row["contribution"]))
        return [f"{float(row['weight']):.4g}", contribution, f"{float(row['share']):.1%}"]

    portfolio = page.summary["portfolio"]
    page.heading("The portfolio")
    page.facts(
        {
            f"volatility {period.unit}": period.volatility(portfolio["volatility"]),
            "of its variance is specific": f"{portfolio['specific_share']:.0%}",
            "independent bets": f"{portfolio['effective_bets']:.1f}",
            "exposure to the market": f"{portfolio['factor_exposures'][0]:.3g}",
        }
    )
    page.paragraph("Weights are read as shares of capital.")
    columns = ["Weight", "Contribution to volatility", "Share"]
    clusters = [
        [named(r["cluster"], names), r["positions"], *figures(r)]
        for r in largest("risk_by_cluster.csv")
    ]
    page.table(["Cluster", "Positions", *columns], clusters[:MOST_ROWS])
    if rest := clusters[MOST_ROWS:]:
        page.table(["Cluster", "Positions", *columns], rest, f"The other {len(rest)} clusters")
    positions = largest("risk_by_position.csv")[:MOST_ROWS]
    page.table(
        ["Position, the largest risks first", "Cluster", *columns],
        ([row["instrument"], named(row["cluster"], names), *figures(row)] for row in positions),
    )
    if "level" in portfolio:
        add_losses(page, names)


def add_losses(page: Page, names: list[str]) -> None:
    portfolio = page.summary["portfolio"]
    page.heading("Losses in one period", 3)
    if level := portfolio["level"]:
        page.facts(
            {
                f"value at risk, {100 * level:g}%": f"{portfolio['value_at_risk']:.2%}",
                "expected shortfall": f"{portfolio['expected_shortfall']:.2%}",
            }
        )
    rows = []
    for day in list(page.rows_of("worst_days.csv"))[:WORST_DAYS]:
        parts = {key: float(cell) for key, cell in day.items() if "cluster" in key}
        most = max(parts, key=parts.__getitem__)
        cluster = "-1" if most == "no_cluster" else most.removeprefix("cluster_")
        loss = f"{float(day['loss']):.2%}"
        rows.append([day["date"], loss, named(cluster, names), f"{parts[most]:.2%}"])
    page.table(["Worst days for these weights", "Loss", "Most of all in", "Its part"], rows)
