"""Every input file of the suite gives Python what it gives the program: by its path, and as the
frames that pandas reads from it."""

import re
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import symnmf
from saved_files import PRICES, SAVED, bars, write
from support import FORMS, Result, command
from text_forms import AMBIGUOUS, BROKEN, TEXTS

pytestmark = pytest.mark.filterwarnings("ignore")
STORED = [
    p for name in ("forms", "awkward", "formats") for p in sorted((FORMS.parent / name).iterdir())
]
WRITTEN = TEXTS | BROKEN | {name: case[0] for name, case in AMBIGUOUS.items()}
# What pandas must be told. Without it, its frame is not the file's table.
TOLD = {
    "european.csv": {"sep": ";", "decimal": ","},
    "short_months_across_1969": {"parse_dates": False},
    "joined_files": {"dtype": str},
    "tickers_then_fields": {"dtype": str},
    "fields_then_tickers": {"dtype": str},
    "three_header_rows.csv": {"dtype": str},
    "tabs.tsv": {"sep": "\t"},
    "german_thousands": {"sep": ";", "decimal": ",", "thousands": "."},
    "french_thousands": {"sep": ";"},
    "aligned_with_spaces": {"sep": r"\s+"},
    "titled_percent_two_tables.csv": None,
    "padded_title_and_footer": {"skiprows": 3, "nrows": 201},
}


def frames_of(path, told):
    """With the first column as a column, and as the index."""
    name = str(path)
    if name.endswith((".parquet", ".feather")) and Path(path).is_file():
        yield (pd.read_parquet if name.endswith(".parquet") else pd.read_feather)(path)
    if name.endswith(("prices.xlsx", "sv", "sv.gz")) and told is not None:
        read = pd.read_excel if name.endswith(".xlsx") else pd.read_csv
        told = told | {"keep_default_na": False, "na_values": ["", "#N/A"]}  # NA is a ticker
        yield read(path, **told)
        if name.endswith("no_dates.csv"):
            return
        yield read(path, index_col=0, **{"parse_dates": True} | told)


def assert_same(ours, theirs):
    assert ours.arrays["/instruments"] == theirs.arrays["/instruments"]
    assert ours.arrays.get("/dates") == theirs.arrays.get("/dates")
    assert list(ours.labels) == list(theirs.labels)
    np.testing.assert_allclose(ours.arrays["/H"], theirs.arrays["/H"], atol=1e-3)


def words_of(message):
    """Without the punctuation in which a flag differs from its keyword."""
    return " ".join(re.findall(r"[^\W_]+", message))


@pytest.mark.parametrize("case", [*STORED, *WRITTEN, *SAVED], ids=lambda c: getattr(c, "name", c))
def test_every_file_gives_the_same_by_every_door(case):
    path, keywords, flags = write(case) if case in SAVED else (case, {}, [])
    if case in WRITTEN:
        (path := Path("in.csv")).write_text(WRITTEN[case])
    for task in ("cluster", "factor"):
        line = command([task, path, "--k", 3, "-q", *flags, "-o", "out"])
        done = subprocess.run(line, capture_output=True, text=True, errors="replace")
        function = getattr(symnmf, task)
        if done.returncode != 0:
            with pytest.raises(ValueError) as refusal:
                function(path, 3, **keywords)
            assert done.returncode == 2 and " --" not in str(refusal.value)
            if not str(path).endswith((".parquet", ".feather")):
                assert words_of(str(refusal.value)) in words_of(done.stderr)
            continue
        theirs = symnmf.load("out")
        assert_same(function(path, 3, **keywords), theirs)
        for frame in frames_of(path, TOLD.get(getattr(case, "name", case), {})):
            assert_same(function(frame, 3, **keywords), theirs)
        return


@pytest.mark.parametrize("index_col", [None, 0])
@pytest.mark.parametrize(
    "keys", [["day", "ticker"], ["ticker", "day"], ["permno", "date"], ["sector", "ticker", "date"]]
)
def test_merged_cells_hold_for_their_range_in_a_frame_too(keys, index_col):
    rows = (
        PRICES.rename_axis("date").rename_axis(columns="ticker").stack().reset_index(name="close")
    )
    rows["day"] = rows.date.dt.strftime("%Y%m%d").astype(int)
    rows["permno"] = 10001 + pd.factorize(rows.ticker)[0]
    rows["sector"] = "sector " + rows.ticker.str[0]
    rows.set_index(keys).close.sort_index().to_excel("in.xlsx")
    frame = pd.read_excel("in.xlsx", index_col=index_col, keep_default_na=False, na_values=[""])
    assert_same(symnmf.cluster(frame, 4), symnmf.cluster("in.xlsx", 4))


@pytest.mark.parametrize("backend", ["numpy_nullable", "pyarrow"])
def test_a_thin_instrument_is_not_taken_for_merged_cells(backend):
    returns = PRICES.pct_change()[1:].round(2)
    returns.iloc[np.arange(200) % 3 > 0, 0] = np.nan
    returns.to_csv("in.csv", index=False)
    frame = pd.read_csv("in.csv", dtype_backend=backend)
    np.testing.assert_allclose(symnmf.matrix(frame), symnmf.matrix("in.csv"), atol=1e-6)


def test_a_frame_s_fields_volumes_and_totals_are_no_instruments():
    with pytest.raises(ValueError, match="fields of one instrument"):
        symnmf.cluster(bars("AKX"))
    volumes = PRICES.assign(Umsatz=bars("AKX").Volume.astype(float))
    with pytest.raises(ValueError, match="Umsatz cannot be prices"):
        symnmf.cluster(volumes)
    maturities = PRICES.iloc[:, :3].set_axis(["1", "1.5", "2"], axis=1).reset_index()
    assert symnmf.svd(maturities, 1).arrays["/columns"] == ["1", "1.5", "2"]
    with pytest.raises(ValueError, match="'All' is the sum"):
        symnmf.nmf(PRICES.assign(All=PRICES.sum(axis=1)), 2)


@pytest.mark.parametrize("of_returns", [False, True])
@pytest.mark.parametrize("ending", ["csv", "parquet"])
def test_a_table_without_names_keeps_its_format_s_layout(of_returns, ending):
    values = (PRICES.pct_change()[1:] if of_returns else PRICES).to_numpy()
    if ending == "csv":
        pd.DataFrame(values).to_csv("in.csv", index=False)
    else:
        pd.DataFrame(values.T).rename(columns=str).to_parquet("in.parquet")
    path = f"in.{ending}"
    labels = Result("cluster", path, "--k", 4)["labels"]
    for given in (path, getattr(pd, f"read_{ending}")(path)):
        assert list(symnmf.cluster(given, 4).labels) == list(labels) and len(labels) == 24


def test_side_tables_and_matrices_are_read_as_the_program_reads_them():
    book = pd.DataFrame({"side": ["long", "short"], "ticker": ["AKX", "BKX"], "weight": [1, 0.5]})
    sectors = pd.read_csv(FORMS / "expected_groups.csv", keep_default_na=False).assign(note="x")
    holdings = PRICES[:40].T.rename(columns=lambda day: f"day {day:%j}")
    for frame, name in ((book, "book"), (sectors, "sectors"), (holdings, "holdings")):
        frame.to_parquet(f"{name}.parquet")
    line = ["--portfolio", "book.parquet", "--truth", "sectors.parquet"]
    theirs = Result("risk", FORMS / "clean.csv", *line)
    assert list(theirs.table("risk_by_position.csv").weight) == [1, -0.5]
    for portfolio, truth in ((book, sectors), ("book.parquet", "sectors.parquet")):
        ours = symnmf.risk(PRICES, portfolio=portfolio, truth=truth).summary
        assert ours["portfolio"] == theirs["portfolio"] and ours["ari_vs_truth"] == 1
    in_percent = pd.DataFrame({"ticker": ["AKX", "BKX"], "weight": ["100%", "(50%)"]})
    assert symnmf.risk(PRICES, portfolio=in_percent).summary["portfolio"] == theirs["portfolio"]
    values = Result("svd", "holdings.parquet", "--k", 2, out="svd")["singular_values"]
    for given in ("holdings.parquet", holdings, holdings.reset_index()):
        fit = symnmf.svd(given, 2)
        assert list(fit.U.index) == list(PRICES) and list(fit.V.index) == list(holdings)
        np.testing.assert_allclose(fit.singular_values, values, rtol=1e-5)
