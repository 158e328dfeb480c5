"""Runs the program as a user would, and reads what it wrote."""

import json
import os
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score as ari

from harness import ROOT, launcher, program

FORMS = ROOT / "verify" / "data" / "forms"
DATA = Path(os.environ.get("SYMNMF_DATA", "/nonexistent")).resolve()
needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="SYMNMF_DATA is not set")
on_1_and_3_ranks = pytest.mark.parametrize("ranks", [1, 3])
# Most tests are small, and by default one rank would own all of their rows.
os.environ.setdefault("SYMNMF_EVEN_SHARDS", "1")
PEARSON = ["--config", ROOT / "inputs" / "correlation.toml"]


def command(arguments, ranks=1):
    return [*(launcher(ranks) if ranks > 1 else []), program(), *map(str, arguments)]


def run(*arguments, ranks=1, status=0, env=None, **options):
    done = subprocess.run(
        command(arguments, ranks),
        capture_output=True,
        text=True,
        errors="replace",
        timeout=300,
        stdin=subprocess.DEVNULL,
        env={**os.environ, **(env or {})},
        **options,
    )
    assert done.returncode == status, done.stderr
    return done


def refusal(*arguments, ranks=1, **options):
    """The one error message of a run that must exit with status 2."""
    stderr = run(*arguments, ranks=ranks, status=2, **options).stderr
    assert stderr.count("error:") == 1, stderr
    return stderr[stderr.index("error:") :]


class Result:
    def __init__(self, *arguments, ranks=1, out="out"):
        self.stderr = run(*arguments, "-o", out, ranks=ranks).stderr
        self.folder = Path(out)
        self.summary = json.loads((self.folder / "summary.json").read_text())
        self.arrays = {}
        with h5py.File(self.folder / "result.h5") as file:
            file.visititems(
                lambda name, item: self.arrays.update(
                    {name: item[()]} if hasattr(item, "shape") else {}
                )
            )

    def __getitem__(self, key):
        return self.summary[key] if key in self.summary else self.arrays[key]

    def table(self, name):
        return pd.read_csv(self.folder / name, dtype={"instrument": str}, keep_default_na=False)

    def finds_expected_groups(self):
        expected = pd.read_csv(FORMS / "expected_groups.csv", dtype=str, keep_default_na=False)
        labels = self.table("labels.csv").set_index("instrument").cluster[expected.ticker]
        return labels.min() == 0 and ari(expected.group, labels) == 1


def save(path, **datasets):
    with h5py.File(path, "w") as file:
        for name, values in datasets.items():
            file[name] = values
    return path


def texts(values):
    return [value.decode() for value in values]


def load(path, name):
    with h5py.File(path) as file:
        return file[name][:]


def grouped_matrix(n=60, k=4, seed=0, noise=1.0, days=300):
    rng = np.random.default_rng(seed)
    groups = rng.permutation(np.arange(n) % k)
    returns = rng.standard_normal((k, days))[groups] + noise * rng.standard_normal((n, days))
    return np.abs(np.corrcoef(returns)).astype(np.float32), groups


def clean_prices():
    return pd.read_csv(FORMS / "clean.csv", index_col=0, parse_dates=True)


def market(sizes, share=0.25, days=750, seed=0):
    """Daily returns of about 1.5%, and their groups. A quarter of the variance is the market's, and
    `share` is the group's."""
    rng = np.random.default_rng(seed)
    groups = np.repeat(np.arange(len(sizes)), sizes)
    own = np.broadcast_to(share, len(sizes))[groups]
    common, of_groups = rng.uniform(0.7, 1.3, (2, len(groups)))
    values = (
        common * rng.normal(0, 0.5, (days, 1))
        + of_groups * own**0.5 * rng.standard_normal((days, len(sizes)))[:, groups]
        + rng.normal(0, (0.75 - own) ** 0.5, (days, len(groups)))
    )
    dates = pd.bdate_range("2018-01-02", periods=days, name="date")
    return pd.DataFrame(0.015 * values, dates).add_prefix("S"), groups


def prices_of(returns):
    first = pd.DataFrame(0.0, [returns.index[0] - pd.offsets.BDay()], returns.columns)
    return 50 * (1 + pd.concat([first, returns])).cumprod().rename_axis("date")


def csv(frame, name="in.csv"):
    frame.to_csv(name, float_format="%.9g")
    return name


CLEAN_RETURNS = clean_prices().pct_change().iloc[1:]

NEIGHBOURS = ["--config", ROOT / "inputs" / "neighbours.toml"]


def members_of(result):
    return result.table("members.csv").set_index("instrument")


def flagged(result, flag):
    members = members_of(result)
    return list(members.index[members["flags"].str.contains(flag)])


S = grouped_matrix()[0]

CLEAN = FORMS / "clean.csv"
