"""Tables as people save them, for the tests of the readers."""

import re

import numpy as np
import pandas as pd
import pytest

from saved_files import PRICES
from support import FORMS, load, run, texts

AWKWARD, FORMATS = FORMS.parent / "awkward", FORMS.parent / "formats"


def same_panel(path, *options):
    found = correlation_of(path, *options)
    names = texts(load("S.h5", "instruments"))
    assert sorted(names) == sorted(PRICES)
    np.testing.assert_allclose(found, PRICES[names].pct_change().corr(), atol=2e-6)


CLEAN = (FORMS / "clean.csv").read_text()
LINES = CLEAN.splitlines()
LONG = PRICES.rename_axis(columns="ticker").stack().rename("close").reset_index()
RAW = ["--measure", "pearson", "--market", "keep", "--transform", "signed"]


def skip_without_arrow(path):
    if str(path).endswith((".parquet", ".feather")) and re.search(
        r"arrow +none", run("info").stdout
    ):
        pytest.skip("built without Arrow")


def correlation_of(path, *options, ranks=2):
    run("matrix", path, *RAW, *options, "-o", "S.h5", ranks=ranks)
    return load("S.h5", "S")


def dated(spelling):
    return PRICES.set_axis(PRICES.index.strftime(spelling)).to_csv()


def with_fields(order):
    fields = pd.concat(
        {
            "Adj Close": PRICES,
            "Close": PRICES[::-1].set_axis(PRICES.index),
            "Volume": PRICES * 0 + 5,
        },
        axis=1,
    )
    return fields.swaplevel(axis=1) if order == "ticker" else fields


def with_own_dates():
    """Each instrument's dates and prices side by side, every other one newest first."""
    pairs = [PRICES[name][:: (-1) ** i].reset_index() for i, name in enumerate(PRICES)]
    return pd.concat(pairs, axis=1).to_csv(index=False)


def with_header_rows(*rows):
    return "\n".join([*rows, *LINES[1:]])


NAMES = LINES[0].removeprefix("Date")
INTRADAY = pd.DataFrame(
    {"Date": PRICES.index[np.arange(201) // 10], "Time": [f"{9 + t % 10}:30" for t in range(201)]}
)
TEXTS = {
    "own_dates": with_own_dates(),
    "terminal_headers": with_header_rows(NAMES, ",Last Price" * 24, "Dates" + ",PX_LAST" * 24),
    "described_columns": with_header_rows(
        "Name" + NAMES.replace(",", ",The "), "Code" + NAMES, "Currency" + ",USD" * 24
    ),
    "index_with_gaps": PRICES.reset_index().set_axis(range(0, 603, 3)).to_csv(),
    "index_saved_twice": PRICES.reset_index()
    .sample(frac=1, random_state=0)
    .rename_axis("Unnamed: 0")
    .to_csv(),
    "calendar_columns": PRICES.assign(Year=PRICES.index.year, Month=PRICES.index.month).to_csv(),
    "months_under_a_blank": PRICES.set_axis(
        pd.period_range("1990-01", periods=201, freq="M").strftime("%Y%m")
    )[::-1].to_csv(),
    "short_months_across_1969": PRICES.set_axis(
        pd.period_range("1960-01", periods=201, freq="M").strftime("%b-%y")
    ).to_csv(),
    "date_and_time_columns": pd.concat([INTRADAY, PRICES.reset_index(drop=True)], axis=1).to_csv(
        index=False
    ),
    "aligned_with_spaces": PRICES.reset_index().to_string(index=False),
    "fields_and_others": pd.concat(
        [PRICES.add_suffix("_Close"), PRICES.add_suffix("_Cap")], axis=1
    ).to_csv(),
    "transposed_with_weights": PRICES[::-1].T.assign(Weight=0.04).to_csv(),
    "closing_times": LONG.assign(Date=LONG.Date + pd.to_timedelta(16 + LONG.index % 2, "h")).to_csv(
        index=False
    ),
    "long_with_late_dates": LONG.assign(
        gvkey=LONG.index % 24, iid=1, datadate=LONG.Date.dt.strftime("%Y%m%d")
    )[["gvkey", "iid", "datadate", "ticker", "close"]].to_csv(index=False),
    "dashes_for_units": with_header_rows(LINES[0], ",-" * 24),
    "units": with_header_rows(LINES[0], ",USD" * 24),
    "long_with_units": LONG.to_csv(index=False).replace("\n", "\n,,USD\n", 1),
    "cr_line_ends": CLEAN.replace("\n", "\r"),
    "no_final_newline": CLEAN.rstrip(),
    "blank_and_comment_rows": "\n".join([*LINES[:50], "", ",,,", "# a note", *LINES[50:]]),
    "padded_title_and_footer": "\n".join(
        [
            "Prices" + "," * 24,
            "As of,2021-12-31" + "," * 23,
            "," * 24,
            *LINES,
            "",
            "Source: a vendor",
        ]
    ),
    "joined_files": "\n".join([*LINES[:90], LINES[0], *LINES[89:]]),
    "total_row": CLEAN + "Average" + ",1" * 24,
    "trailing_commas": CLEAN.replace("\n", ",\n"),
    "spaces_after_commas": CLEAN.replace(",", ", "),
    "holiday": CLEAN + "2021-01-09" + "," * 24,
    "row_numbers": PRICES.reset_index().to_csv(),
    "r_row_names": CLEAN.replace("Date,", "", 1),
    "shuffled_days": PRICES.sample(frac=1, random_state=0).to_csv(),
    "dollars": PRICES.to_csv(float_format=lambda x: f"${x:,.3f}"),
    "german_thousands": PRICES.to_csv(
        sep=";", float_format=lambda x: f"{x:,.3f}".translate(str.maketrans(",.", ".,"))
    ),
    "french_thousands": PRICES.to_csv(
        sep=";", float_format=lambda x: f"{x:,.3f}".translate(str.maketrans(",.", "\u202f,"))
    ),
    "percent_signs": (100 * PRICES.pct_change()).to_csv(float_format="%.7f%%"),
    "spreadsheet_serials": PRICES.set_axis(
        (PRICES.index - pd.Timestamp("1899-12-30")).days.rename("Date")
    ).to_csv(),
    "unix_seconds": PRICES.set_axis(
        (PRICES.index - pd.Timestamp(0)) // pd.Timedelta("1s")
    ).to_csv(),
    "fields_then_tickers": with_fields("field").to_csv(),
    "tickers_then_fields": with_fields("ticker").to_csv(),
    "flattened_fields": with_fields("ticker")
    .set_axis(["_".join(pair) for pair in with_fields("ticker")], axis=1)
    .to_csv(),
    "transposed_packed_dates": PRICES.set_axis(PRICES.index.strftime("%Y%m%d")).T.to_csv(),
    "long_adjusted": LONG.assign(adj_close=LONG.close, close=7.5, name="x").to_csv(index=False),
    **{
        f"dates_{i}": dated(s)
        for i, s in enumerate(
            [
                "%d/%m/%Y",
                "%m/%d/%y",
                "%d-%b-%Y",
                "%B %d, %Y",
                "%Y/%m/%d",
                "%Y%m%d",
                "%Y-%m-%dT16:00:00Z",
                "%m/%d/%Y 4:00 PM",
                "%Y-%m-%d 00:00:00.000+0900",
                "%d%b%Y",
                "%A, %B %d, %Y",
            ]
        )
    },
}


AMBIGUOUS = {
    "day_or_month": (
        PRICES[PRICES.index.day <= 12].to_csv(date_format="%d/%m/%Y"),
        "day-first or month-first",
        "--date-order=day-first",
    ),
    "gross_returns": (
        (PRICES.pct_change() + 1).to_csv(),
        "cannot tell prices from returns",
        "--values=returns",
    ),
    "decimal_or_thousands": (
        PRICES.to_csv(sep=";", float_format=lambda x: f"{x:,.0f}"),
        "decimal or a thousands",
        "--decimal=point",
    ),
    "unnamed_rows": (
        PRICES.set_axis([f"day {i}" for i in range(len(PRICES))]).to_csv(),
        "days or instruments",
        "--layout=time-by-instruments",
    ),
    "unknown_value": (
        LONG.rename(columns={"close": "bid"}).assign(ask=1.5).to_csv(index=False),
        "bid, ask",
        "--value-column=bid",
    ),
}


BROKEN = {
    "is empty": "",
    "line 201: 11 cells where the table has 25 columns; the file looks truncated": "\n".join(
        [*LINES[:200], ",".join(LINES[200].split(",")[:11])]
    ),
    "line 3, column FNX: 'oops'": "\n".join(
        [*LINES[:2], LINES[2].rsplit(",", 1)[0] + ",oops", *LINES[3:]]
    ),
    "duplicate ticker 'AKX'": CLEAN.replace("ALX", "AKX"),
    "duplicate date 2021-01-04": CLEAN + "2021-01-04" + ",5" * 24,
    "cannot read '2021-02-30'": CLEAN.replace("2021-02-26", "2021-02-30"),
    "second, different value": LONG.to_csv(index=False) + "2021-01-04,FNX,1\n",
    "over the limit": "a,b\n1," + "9" * 200000,
    "not UTF-8": CLEAN.encode("utf-16").decode("latin-1"),
    "at least 3": "\n".join(LINES[:3]),
    "fields of one instrument": PRICES.iloc[:, :4]
    .set_axis(["Open", "High", "Low", "Close"], axis=1)
    .to_csv(),
    "symnmf factor": PRICES.corr().to_csv(),
}
