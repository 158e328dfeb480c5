"""Clusters every hard market at its true rank and at the automatic one, and checks the worst scores."""

import numpy as np
import pandas as pd

from hard_markets import MARKETS, scores
from harness import Lab, Rows, verdict

LEAST = {"ari": 0.97, "least_f1": 0.9, "outsiders_flagged": 0.9}
MOST_MEMBERS_FLAGGED = 0.02


def study(lab: Lab, seeds: int = 5) -> Rows:
    path = lab.work / "market.csv"
    for name, make in MARKETS.items():
        ranks, runs = set(), []
        for seed in range(seeds):
            values, groups = make(np.random.default_rng(seed))
            values.to_csv(
                path, float_format="%.6g", index=isinstance(values.index, pd.DatetimeIndex)
            )
            for k in (int(groups.max()) + 1, "auto"):
                ranks.add(lab.run("cluster", path, "--k", k)["k"])
                runs.append(scores(groups.to_numpy(), lab.table("members").fillna({"flags": ""})))
        least = {key: min(run[key] for run in runs) for key in LEAST}
        flagged = max(run["members_flagged"] for run in runs)
        passed = all(least[key] >= LEAST[key] for key in LEAST) and flagged <= MOST_MEMBERS_FLAGGED
        yield {
            "market": name,
            "k": sorted(ranks),
            **least,
            "members_flagged": flagged,
            "verdict": verdict(passed),
        }
