import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from support import FORMS, Result, clean_prices, load, refusal, run

PRICES = clean_prices()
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


@pytest.mark.parametrize("ranks", [1, 3])
@pytest.mark.parametrize(
    "path", sorted(set(FORMS.iterdir()) - {FORMS / "expected_groups.csv"}), ids=lambda p: p.name
)
def test_every_form_gives_the_expected_groups(path, ranks):
    skip_without_arrow(path)
    result = Result("cluster", path, "--k", 4, ranks=ranks)
    assert result.finds_expected_groups()
    left_out = (
        {"CASH": "constant series", "EMPTY": "too few returns"} if "constant" in path.name else {}
    )
    assert {entry["name"]: entry["reason"] for entry in result["excluded"]} == left_out
    assert ("second table" in result.stderr) == ("two_tables" in path.name)


def test_wide_spaces_around_cells_are_trimmed():
    lines = PRICES.to_csv().splitlines()
    padded = (",".join(f"\u00a0{cell}\u202f" for cell in line.split(",")) for line in lines)
    Path("padded.csv").write_text("\n".join(padded), encoding="utf-8")
    result = Result("cluster", "padded.csv", "--k", 4)
    assert list(result.table("labels.csv").instrument) == list(PRICES.columns)
    assert result.finds_expected_groups()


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


@pytest.mark.parametrize("name", TEXTS)
def test_text_as_people_save_it(name):
    Path("table.csv").write_bytes(TEXTS[name].encode())
    np.testing.assert_allclose(correlation_of("table.csv"), PRICES.pct_change().corr(), atol=2e-6)
    assert [name.decode() for name in load("S.h5", "instruments")] == list(PRICES)


def test_crsp_returns_by_permno():
    returns = PRICES.pct_change().set_axis(range(10001, 10025), axis=1)
    table = returns.rename_axis(columns="PERMNO").unstack().rename("RET").reset_index()
    table = table.assign(TICKER="SAME", PRC=7.5, RET=table.RET.astype(object).fillna("C"))
    table.loc[len(PRICES), "RET"] = -99.0
    table.to_csv("table.csv", index=False, date_format="%Y%m%d")
    np.testing.assert_allclose(correlation_of("table.csv"), returns.corr(), atol=2e-6)


def test_one_series_that_trades_every_day_costs_the_others_nothing():
    daily = PRICES.asfreq("D")
    daily.assign(COIN=daily.AKX.interpolate()).to_csv("table.csv")
    expected = PRICES.assign(COIN=PRICES.AKX).pct_change().corr()
    np.testing.assert_allclose(correlation_of("table.csv"), expected, atol=2e-6)


def test_a_long_table_that_starts_with_a_late_listing():
    days = pd.bdate_range(end="2021-01-01", periods=400)
    early = pd.DataFrame({"Date": days, "ticker": "AKX", "close": np.nan})
    pd.concat([early, LONG]).to_csv("table.csv", index=False)
    np.testing.assert_allclose(correlation_of("table.csv"), PRICES.pct_change().corr(), atol=2e-6)


@pytest.mark.parametrize(
    "names", [["RET", "RIC"], ["DAY", "YEAR"], [f"Mar-{y}" for y in range(1, 25)]]
)
def test_tickers_that_look_like_headings(names):
    PRICES.set_axis([*names, *PRICES.columns[len(names) :]], axis=1).to_csv("table.csv")
    np.testing.assert_allclose(correlation_of("table.csv"), PRICES.pct_change().corr(), atol=2e-6)


def test_numeric_tickers_and_no_header():
    PRICES.set_axis(range(7001, 7025), axis=1).T.to_csv("table.csv")
    assert (
        correlation_of("table.csv").shape == (24, 24) and load("S.h5", "instruments")[0] == b"7001"
    )
    for table, header in [(PRICES.set_axis(range(7001, 7025), axis=1), True), (PRICES, False)]:
        for index in (True, False):
            table.to_csv("table.csv", header=header, index=index)
            np.testing.assert_allclose(
                correlation_of("table.csv"), PRICES.pct_change().corr(), atol=2e-6
            )


@pytest.mark.parametrize("form", ["zoned", "fields", "published", "categories"])
def test_parquet_as_pandas_writes_it(form):
    skip_without_arrow(".parquet")
    pytest.importorskip("pyarrow")
    {
        "zoned": PRICES.tz_localize("Asia/Tokyo"),
        "fields": with_fields("field"),
        "published": pd.DataFrame(PRICES.pct_change().to_numpy()[1:].T.astype(np.float32)).rename(
            columns=str
        ),
        "categories": LONG.astype({"ticker": "category"}).set_index(["Date", "ticker"]),
    }[form].to_parquet("t.parquet", row_group_size=10 if form == "published" else 150)
    np.testing.assert_allclose(
        correlation_of("t.parquet", ranks=3), PRICES.pct_change().corr(), atol=2e-6
    )
    assert form == "published" or "2021-01-04 to" in run("plan", "t.parquet").stderr


def test_gaps_are_never_returns():
    marks = ["", "NA", "#N/A", "null", "-99.99", "-", "0", "-3"]
    table, expected = PRICES.astype(object), PRICES.copy()
    for i, mark in enumerate(marks):
        table.iloc[10 * i : 10 * i + 3, i], expected.iloc[10 * i : 10 * i + 3, i] = mark, np.nan
    table.to_csv("table.csv")
    returns = (expected / expected.shift() - 1).iloc[1:]
    z = (returns - returns.mean()).fillna(0).to_numpy()
    z = z / np.linalg.norm(z, axis=0)
    np.testing.assert_allclose(correlation_of("table.csv"), z.T @ z, atol=2e-6)
    assert "negative prices are taken as missing: BMX, BNX" in run("plan", "table.csv").stderr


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


@pytest.mark.parametrize("name", AMBIGUOUS)
def test_ambiguity_names_the_option_that_settles_it(name):
    text, cause, option = AMBIGUOUS[name]
    Path("table.csv").write_text(text)
    message = refusal("cluster", "table.csv", ranks=2)
    assert cause in message and option.split("=")[0] in message
    assert Result("cluster", "table.csv", "--k", 4, option)["n"] == 24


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


@pytest.mark.parametrize("words", BROKEN)
def test_broken_tables(words):
    Path("table.csv").write_bytes(BROKEN[words].encode("latin-1"))
    assert words in refusal("cluster", "table.csv", ranks=3)


def test_awkward_tickers_survive_as_text():
    names = [
        "A,B",
        'say "x"',
        "Société",
        "=1+1",
        "@x",
        "<img src=x onerror=alert(1)>",
        "$a$",
        *PRICES.columns[7:],
    ]
    PRICES.set_axis(names, axis=1).to_csv("table.csv")
    result = Result("cluster", "table.csv", "--k", 4, ranks=2)
    assert [name.decode() for name in result["instruments"]] == names
    for table in ("labels.csv", "loadings.csv"):
        assert list(result.table(table).instrument) == [*names[:3], "'=1+1", "'@x", *names[5:]]
    again = Result("cluster", "table.csv", "--k", 4, "--truth", "out/labels.csv", out="again")
    assert again["ari_vs_truth"] == 1 and again["warnings"] == []
    run("report", "out")
    page = Path("out/report.html").read_text()
    assert "&lt;img src=x" in page and "<img src=x" not in page and "Société" in page


def test_quoted_and_bare_cells_mix_anywhere_in_a_long_file():
    """Quotes, and delimiters inside them, fall on every side of the reader's buffer boundaries."""
    rng = np.random.default_rng(0)
    prices = pd.concat([PRICES * 10 + shift for shift in range(8)], axis=1).round(2)
    spellings = ["{:.2f}", "{:.2f}", '"{:.2f}"', '"{:,.2f}"', ' "{:,.2f}" ', " {:.2f}"]
    lines = ["Date," + ",".join(f'"a,""{i}"""' if i % 3 else f"b{i}" for i in range(192))]
    for day, row in prices.iterrows():
        lines.append(f"{day:%Y-%m-%d}," + ",".join(rng.choice(spellings).format(x) for x in row))
    Path("mixed.csv").write_text("\r\n".join(lines))
    expected = np.corrcoef(prices.pct_change().to_numpy()[1:].T)
    assert np.abs(correlation_of("mixed.csv") - expected).max() < 1e-5
