"""Plants splits in a fifth of the stocks of each NAME_prices.csv in a folder, on random days, and counts
those that are repaired by their own ratio. Each market has five draws."""

from pathlib import Path

import numpy as np
import pandas as pd

from harness import Lab, Rows

RATIOS = [2, 2, 2, 2, 1.5, 1.5, 3, 4, 5, 7, 10, 20, 1 / 4, 1 / 8, 1 / 10]


def listed(lab: Lab, prices: pd.DataFrame) -> set[tuple[str, int, float]]:
    prices.to_csv(lab.work / "prices.csv", index=False)
    lab.run("cluster", lab.work / "prices.csv", "--k", 2)
    splits = lab.table("splits")
    return set(zip(splits.instrument, splits.date, splits.split, strict=True))


def study(lab: Lab, folder: Path) -> Rows:
    for path in sorted(folder.glob("*_prices.csv")):
        whole = pd.read_csv(path).select_dtypes("number")
        # The program would drop these days, and count the others without them.
        spans = whole.ffill().notna() & whole.bfill().notna()
        whole = whole[4 * whole.count(axis=1) >= spans.sum(axis=1)].reset_index(drop=True)
        own = listed(lab, whole)
        counts = np.zeros(3, int)
        for rng in map(np.random.default_rng, range(5)):
            prices, planted = whole.copy(), set()
            for ticker in rng.permutation(whole.columns)[::5]:
                day = rng.choice(whole.index[whole[ticker].diff().notna()])
                prices.loc[day:, ticker] /= (ratio := rng.choice(RATIOS))
                planted.add((ticker, day, ratio))
            found = listed(lab, prices)
            days = {split[:2] for split in planted | own}
            counts += len(planted), len(found & planted), sum(s[:2] not in days for s in found)
        yield {
            "prices": path.name,
            "its own splits": len(own),
            "planted": counts[0],
            "repaired": counts[1] / counts[0],
            "other moves then taken for splits": counts[2],
        }
