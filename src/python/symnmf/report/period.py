"""The time that a run's returns cover."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

import numpy as np

from .page import texts


@dataclass
class Period:
    """Figures are for a year where the returns have dates, and else for one of their steps."""

    description: str = ""
    unit: str = "a period"
    steps: float = 1  # in the unit

    def mean(self, value: float) -> str:
        return self.percent(value * self.steps)

    def volatility(self, value: float) -> str:
        return self.percent(value * np.sqrt(self.steps))

    def percent(self, value: float) -> str:
        return f"{value:.{1 if self.steps > 1 else 3}%}" if np.isfinite(value) else ""


def period_of(result: Any) -> Period:
    if "factor_returns" in result:
        count = len(result["factor_returns"])
    elif "portfolio_returns" in result:
        count = result["portfolio_returns"].shape[1]
    else:
        return Period()
    if "dates" not in result:
        return Period(f"{count:,} returns without dates.")
    first, last = texts([result["dates"][0], result["dates"][-1]])
    description = f"{count:,} returns, from {first} to {last}."
    years = (
        datetime.fromisoformat(last) - datetime.fromisoformat(first)
    ).total_seconds() / 31_557_600
    return Period(description, "a year", (count - 1) / years)
