"""What `risk --backtest` found."""

from .page import GREY, Page, new_figure

PORTFOLIOS = {
    "equal": "equal weights",
    "minimum_variance": "minimum variance",
    "portfolio": "yours",
}


def add_backtest(page: Page) -> None:
    backtest, years = page.summary["backtest"], list(page.rows_of("backtest.csv"))
    expected = 100 * (1 - backtest["level"])
    page.heading("Backtest")
    page.table(
        [
            "Portfolio",
            "Days",
            "Realised over forecast volatility",
            "Days past the value at risk",
            "Kupiec's p-value",
        ],
        (
            [
                PORTFOLIOS.get(name, name),
                f"{total['days']:,}",
                f"{total['bias']:.2f}",
                f"{total['breaches']} ({total['breaches'] / total['days']:.1%})",
                f"{total['kupiec_p_value']:.2g}" if "kupiec_p_value" in total else "",
            ]
            for name, total in backtest["portfolios"].items()
        ),
    )
    figure = new_figure(10)
    bias, breaches = figure.subplots(1, 2)
    for name in backtest["portfolios"]:
        own = [row for row in years if row["portfolio"] == name]
        when = [int(row["year"]) for row in own]
        bias.plot(when, [float(row["bias"]) for row in own], "o-", label=PORTFOLIOS.get(name, name))
        breaches.plot(when, [100 * int(row["breaches"]) / int(row["days"]) for row in own], "o-")
    for axes, right, title in (
        (bias, 1, "Realised over forecast volatility"),
        (breaches, expected, "Days past the value at risk, %"),
    ):
        axes.axhline(right, color=GREY, linewidth=1)
        axes.set(title=title, xlabel="year")
        axes.set_xticks(sorted({int(row["year"]) for row in years})[:: 1 + len(years) // 30])
    bias.legend()
    page.figure(
        "backtest",
        figure,
        "Each day is forecast from the days before it. A right forecast lies on the grey lines; "
        "the first and the last year may have few days.",
    )
