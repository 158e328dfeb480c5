"""Scores the monitor's default alarms on the real prices in a folder: as they are, shuffled, and with
planted events. The parts are markets, nulls, swaps, shocks, stream and speed."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from harness import ROOT, Lab, Record, Rows

MARKETS = {
    "loggle": "loggle_2007_2016_prices.csv",
    "huge": "huge_2003_2007_prices.csv",
    "FTSE": "qrm_ftse100_2000_2015_prices.csv",
    "India": "india_nifty750_2019_2025_prices.csv",
}
CRISES = {
    "loggle": ["2008-09-15", "2010-05-06", "2011-08-04", "2015-08-24"],
    "FTSE": ["2001-09-11", "2007-08-09", "2008-09-15", "2010-05-06", "2011-08-04", "2015-08-24"],
    "India": ["2020-03-09", "2022-02-24", "2024-06-04"],
}
KINDS = ("membership", "level", "co-crash")
WIDTH = 250


def garch_market(seed: int, n: int = 300, days: int = 1500, groups: int = 10) -> pd.DataFrame:
    """The market, each group and each stock have their own GARCH(1, 1), with t(6) shocks."""
    rng = np.random.default_rng(seed)
    shocks = rng.standard_t(6, (days, 1 + groups + n)) / np.sqrt(1.5)
    variance = np.ones(shocks.shape[1])
    for day in shocks:
        day *= np.sqrt(variance)
        variance = 0.02 + 0.08 * day**2 + 0.9 * variance
    market, sectors, own = np.split(shocks, [1, 1 + groups], axis=1)
    common = market * rng.uniform(0.7, 1.3, n) + sectors[:, np.arange(n) % groups] * 0.7
    # In a crisis everything is wilder, not only the market.
    mood = np.sqrt(pd.Series(market[:, 0] ** 2).ewm(alpha=0.06).mean().shift(fill_value=1))
    return pd.DataFrame(0.01 * (common + 1.3 * own) * mood.to_numpy()[:, None]).add_prefix("S")


def swap_names(returns: pd.DataFrame, day: int, seed: int) -> tuple[pd.DataFrame, set[str]]:
    chosen = np.random.default_rng(seed).permutation(returns.shape[1])[: returns.shape[1] // 5]
    values = returns.to_numpy(copy=True)
    values[day:, chosen] = values[day:, np.roll(chosen, 1)]
    return pd.DataFrame(values, columns=returns.columns), set(returns.columns[chosen])


def shock(returns: pd.DataFrame, members: pd.Index, day: int, seed: int) -> pd.DataFrame:
    """On 10 of the next 50 days, the members lose a further 4%."""
    shocked = returns.reset_index(drop=True)
    shocked.loc[day + np.random.default_rng(seed).permutation(50)[:10], members] -= 0.04
    return shocked


class Trials:
    def __init__(self, lab: Lab, folder: Path, trials: int) -> None:
        self.lab, self.folder, self.trials = lab, folder, trials
        self.returns = pd.read_csv(folder / MARKETS["loggle"], index_col=0).pct_change().iloc[1:]
        self.last: Record = {}

    def watch(self, data: Path | pd.DataFrame, *options: object, ranks: int = 0) -> pd.DataFrame:
        """For each window, which alarms any measure raised."""
        if isinstance(data, pd.DataFrame):
            data = self.lab.save(returns=data.to_numpy().T, instruments=list(data.columns))
        self.last = self.lab.run("monitor", data, *options, ranks=ranks)
        signals = self.lab.table("signals").fillna({"alarm": ""})
        flags = pd.DataFrame({kind: signals.alarm.str.contains(kind) for kind in KINDS})
        return flags.groupby(signals.window_end).any()

    def nulls(self) -> Rows:
        makers: dict[str, Callable[[int], pd.DataFrame]] = {
            "shuffled": lambda seed: self.returns.sample(frac=1, random_state=seed),
            "GARCH": garch_market,
        }
        for name, make in makers.items():
            flags = pd.concat([self.watch(make(seed)) for seed in range(self.trials)])
            either = (flags.membership | flags["co-crash"]).mean()
            yield {
                "null": name,
                "windows": len(flags),
                **flags.mean(),
                "membership or co-crash": either,
            }

    def markets(self) -> Rows:
        for name, file in MARKETS.items():
            other, flags = (
                self.watch(self.folder / file, "--seed", 1),
                self.watch(self.folder / file),
            )
            dates, delays = pd.read_csv(self.folder / file, usecols=[0]).iloc[:, 0], []
            for day in CRISES.get(name, []):
                alarms = flags.index[flags.level & (flags.index >= day)]
                delays.append(int(dates.between(day, alarms[0]).sum()) - 1 if len(alarms) else None)
            shares = {
                **flags.mean(),
                "any": flags.any(axis=1).mean(),
                "seeds disagree": (flags != other).any(axis=1).mean(),
            }
            yield {"market": name, "k": self.last["k"], **shares, "days from each crisis": delays}

    def stretch(self, trial: int, days: int) -> pd.DataFrame:
        first = trial * (len(self.returns) - days) // max(self.trials - 1, 1)
        return self.returns.iloc[first : first + days]

    def swaps(self) -> Rows:
        delays, shares = [], []
        for trial in range(self.trials):
            data, swapped = swap_names(self.stretch(trial, 3 * WIDTH), 2 * WIDTH, trial)
            flags = self.watch(data)
            ends = flags.index[flags.membership & (flags.index > 2 * WIDTH)]
            if len(ends) > 0:
                delays.append(int(ends[0]) - 2 * WIDTH)
                shares.append(
                    np.mean([name in swapped for name in set(self.lab.table("moves").instrument)])
                )
        yield {"swaps": self.trials, "days to the alarm": delays, "named that swapped": shares}

    def shocks(self) -> Rows:
        shares, hits = [], []
        for trial in range(self.trials):
            calm = self.stretch(trial, 600)
            calm.iloc[:500].to_csv(self.lab.work / "before.csv")
            self.lab.run("cluster", self.lab.work / "before.csv", ranks=1)
            labels = self.lab.table("labels").set_index("instrument").cluster
            large = labels[labels >= 0].value_counts().loc[lambda sizes: sizes >= 15].index
            three = np.random.default_rng(trial).permutation(large)[:3]
            self.watch(shock(calm, labels.index[labels.isin(three)], 500, trial))
            events = self.lab.table("events").query("kind == 'co-crash' and end > 500")
            if len(events) > 0:
                named = labels[[cell.split()[0] for cell in events.instruments.iloc[0].split(";")]]
                shares.append(named.isin(three).mean())
                hits.append(int((named.value_counts().reindex(three) >= 5).sum()))
        yield {"shocks": self.trials, "named that were shocked": shares, "clusters named": hits}

    def stream(self) -> Rows:
        """The published stream's break, at observation 6,000, under the default rule."""
        line = ["--config", ROOT / "inputs/stream.toml", "--membership-rule", "moves", "-T", 7400]
        delays = []
        for seed in range(5):
            flags = self.watch(Path("planted:1200"), *line, "--seed", seed)
            delays.append(int(flags.index[flags.membership].min()) - 6000)
        yield {"stream": 5, "observations to the first alarm": delays}

    def speed(self) -> Rows:
        for ranks in (1, 2) * 3:
            flags = self.watch(self.folder / MARKETS["loggle"], ranks=ranks)
            signals = hash((self.lab.out / "signals.csv").read_text())
            yield {
                "ranks": ranks,
                "windows": len(flags),
                "seconds": self.last["seconds"]["total"],
                "hash of signals": signals,
            }
        for windows in (500, 5000):
            self.watch(
                garch_market(0, 24, 39 + windows, 3),
                "--window",
                40,
                "--stride",
                1,
                "--k",
                3,
                ranks=1,
            )
            yield {"ranks": 1, "windows": windows, "seconds": self.last["seconds"]["total"]}


def study(
    lab: Lab,
    folder: Path,
    trials: int = 20,
    parts: Sequence[str] = ("markets", "nulls", "swaps", "shocks", "stream", "speed"),
) -> Rows:
    for part in parts:
        yield from getattr(Trials(lab, folder, trials), part)()
