"""Clusters every hard market at its true rank and at the automatic one, and checks the scores."""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from hard_markets import MARKETS, scores
from harness import Record, summary_of, table, write_record

LEAST = {"ari": 0.97, "least_f1": 0.9, "outsiders_flagged": 0.9}
MOST_MEMBERS_FLAGGED = 0.02


def study(name: str, seed: int, ranks: int, work: Path) -> list[Record]:
    values, groups = MARKETS[name](np.random.default_rng(seed))
    dated = isinstance(values.index, pd.DatetimeIndex)
    values.to_csv(work / "market.csv", float_format="%.6g", index=dated)
    runs = []
    for k in (int(groups.max()) + 1, "auto"):
        run = summary_of(["cluster", work / "market.csv", "--k", k], work / "out", ranks)
        members = pd.read_csv(work / "out" / "members.csv", keep_default_na=False)
        runs.append(
            {"market": name, "seed": seed, "asked": k, "k": run["k"]}
            | scores(groups.to_numpy(), members)
            | {"commit": run["provenance"]["commit"]}
        )
    return runs


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ranks", type=int, default=2)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--record", type=Path, help="also write the figures here")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        runs = pd.DataFrame(
            run
            for name in MARKETS
            for seed in range(arguments.seeds)
            for run in study(name, seed, arguments.ranks, Path(work))
        )
    worst = runs.groupby("market", sort=False).agg(
        {"k": lambda found: sorted(set(found)), "members_flagged": "max"}
        | dict.fromkeys(LEAST, "min")
    )
    worst["passed"] = worst[list(LEAST)].ge(pd.Series(LEAST)).all(axis=1) & (
        worst.members_flagged <= MOST_MEMBERS_FLAGGED
    )
    print("The worst of all seeds, at the true and the automatic rank:")
    print(table(["market", *worst], list(worst.round(3).itertuples())))
    if arguments.record:
        settings = {"seeds": arguments.seeds, "commit": runs.commit[0]}
        write_record(arguments.record, settings | {"worst": worst.to_dict("index")})
    return 0 if worst.passed.all() else 1


if __name__ == "__main__":
    sys.exit(main())
