"""Files as they are found: awkward/ holds the market of forms/, and formats/ one of 12 instruments."""

import gzip
import shutil
import zipfile
from pathlib import Path

import h5py
import numpy as np
import openpyxl
import pandas as pd
import pytest

from saved_files import PRICES
from support import (
    Result,
    load,
    on_1_and_3_ranks,
    refusal,
    run,
    save,
    texts,
)
from text_forms import AWKWARD, FORMATS, LONG, correlation_of, same_panel, skip_without_arrow

CONTROL = pd.read_csv(FORMATS / "index.csv", index_col=0, parse_dates=True)
HOURS = list(pd.date_range("2021-01-04", periods=300, freq="60min").strftime("%Y-%m-%dT%H:%M:%S"))
DAYS = list(CONTROL.index.strftime("%Y-%m-%d"))


@on_1_and_3_ranks
@pytest.mark.parametrize(
    ("name", "options", "said"),
    [
        ("utc_midnights.csv", [], "201 prices, 2021-01-04 to 2021-10-11"),
        ("weekend_rows.csv", [], "Saturdays or Sundays"),
        ("weekly_two_weekdays.csv", [], "one value a week"),
        ("price_and_volume_codes.csv", [], "(P)"),
        ("pandas_store.h5", [], "2021-01-05 to 2021-10-11"),
        ("two_series_one_symbol.csv", ["--where", "SERIES=EQ"], "long"),
        ("long_gbk.csv", ["--encoding", "gbk", "--value-column", "收盘"], "股票代码"),
        ("one_file_a_ticker", [], "24 files"),
        ("prices.csv.gz", [], "201 prices"),
        ("prices.feather", [], "Feather"),
        ("prices.xlsx", [], "2021-01-04 to 2021-10-11"),
    ],
)
def test_awkward_series_are_read_whole(name, options, said, ranks):
    skip_without_arrow(name)
    result = Result("cluster", AWKWARD / name, "--k", 4, *options, ranks=ranks)
    assert result["n"] == 24 and result.finds_expected_groups() and said in result.stderr
    assert set(result.table("members.csv").observations) == {200}


@on_1_and_3_ranks
def test_a_late_cohort_is_no_cluster(ranks):
    result = Result("cluster", AWKWARD / "late_cohort.csv", ranks=ranks)
    assert result["k"] == 4 and result.finds_expected_groups()
    tail = Result(
        "cluster", AWKWARD / "late_cohort.csv", "--k", 4, "--measure", "tpdm", ranks=ranks
    )
    assert tail.finds_expected_groups() and tail["flags"]["short-history"] == 8


@on_1_and_3_ranks
@pytest.mark.parametrize(
    ("line", "words"),
    [
        (["cluster", AWKWARD / "numeric_codes_long.csv"], ["--ticker-column", "--value-column"]),
        (["cluster", AWKWARD / "two_series_one_symbol.csv"], ["--where SERIES=EQ"]),
        (["cluster", AWKWARD / "long_gbk.csv"], ["not UTF-8", "--encoding", "--value-column"]),
        (["cluster", AWKWARD / "one_stock_gbk.csv"], ["not UTF-8", "--encoding"]),
        (["cluster", AWKWARD / "one_stock_gbk.csv", "--encoding", "gbk"], ["成交量", "volumes"]),
        (["cluster", AWKWARD / "prices.mat"], ["MATLAB", "writematrix"]),
        (["cluster", AWKWARD / "corrupt_header.h5"], ["corrupt_header.h5"]),
        (["cluster", FORMATS / "virtual.h5"], ["moved.h5"]),
        (["factor", FORMATS / "broken_S.h5"], ["/S", "moved.h5"]),
        (["cluster", FORMATS / "broken_dates.h5"], ["/dates", "moved.h5"]),
        (["factor", FORMATS / "dense_and_sparse.h5"], ["/corr", "/graph"]),
        (["factor", FORMATS / "S.h5", "--truth", FORMATS / "onehot.npy"], ["vector"]),
        (["factor", FORMATS / "S.h5", "--truth", FORMATS / "text.npy"], ["not real numbers"]),
    ],
)
def test_one_refusal_names_the_cause_and_every_option(line, words, ranks):
    message = refusal(*line, "--k", 3, ranks=ranks)
    assert all(word in message for word in words), message


@on_1_and_3_ranks
def test_a_file_of_a_later_hdf5_is_read_or_named(ranks):
    if "hdf5         2." in run("info").stdout:
        assert Result("cluster", FORMATS / "hdf5_2.h5", "--k", 3, ranks=ranks)["n"] == 12
    else:
        assert "later HDF5" in refusal("cluster", FORMATS / "hdf5_2.h5", ranks=ranks)


@on_1_and_3_ranks
def test_numbers_as_tickers(ranks):
    codes = ["--ticker-column", "Stkcd", "--value-column", "Clsprc"]
    found = correlation_of(AWKWARD / "numeric_codes_long.csv", *codes, ranks=ranks)
    np.testing.assert_allclose(found, PRICES.pct_change().corr(), atol=2e-6)
    truth = ["--truth", AWKWARD / "truth_with_row_index.csv", "--k", 4]
    assert (
        Result("cluster", AWKWARD / "numbered_tickers.csv", *truth, ranks=ranks)["ari_vs_truth"]
        == 1
    )


@on_1_and_3_ranks
@pytest.mark.parametrize(
    ("name", "dates"),
    [
        ("ny_4h.csv", None),
        ("ny_4h.parquet", None),
        ("index.parquet", DAYS[1:]),
        ("unnamed_newest_first.parquet", DAYS[1:]),
        ("plus9.parquet", DAYS[1:]),
        ("period.parquet", DAYS[1:]),
        ("parts.parquet", DAYS[1:]),
        ("digits.csv", HOURS[1:]),
        ("date_time.parquet", HOURS[1:]),
        ("permno.parquet", []),
        ("days.h5", DAYS),
        ("float_dates.h5", HOURS),
    ],
)
def test_a_format_s_own_metadata_gives_the_control(name, dates, ranks):
    skip_without_arrow(name)
    result = Result("pca", FORMATS / name, "--k", 1, "--covariance", ranks=ranks)
    returns = pd.DataFrame(load(FORMATS / "plain.h5", "returns").T)
    expected = returns if dates in ([], DAYS, HOURS) else CONTROL.pct_change()
    np.testing.assert_allclose(result["covariance"], expected.cov(), atol=1e-9)
    assert dates is None or texts(result.arrays.get("dates", [])) == dates
    assert name.endswith(".h5") or texts(result["instruments"])[0] in ("TA", "10001")


@on_1_and_3_ranks
def test_fill_values_are_missing(ranks):
    present = (load(FORMATS / "fill.h5", "returns") < 1e30).sum(1)
    result = Result("cluster", FORMATS / "fill.h5", "--k", 3, ranks=ranks)
    assert list(result.table("members.csv").observations) == list(present) and present.min() < 300


def test_a_folder_of_unlike_files_and_its_archive():
    Path("data/more").mkdir(parents=True)
    for i, name in enumerate(PRICES):
        fields = pd.DataFrame({"Open": 5.5, "Adj Close": PRICES[name], "Volume": 7})
        table = fields[::-1] if i % 2 else fields[["Adj Close"]]
        table.to_csv(f"data/{'more/' * (i % 3 == 0)}{name}.csv", sep=";" if i == 5 else ",")
    Path("data/README.txt").write_text("Daily prices\nfrom a vendor\n")
    same_panel("data")
    same_panel(shutil.make_archive("data", "zip", "data"))
    Path("data/FAILED.csv").write_text("Date,Adj Close\n")
    result = Result("monitor", "data", "--k", 4, "--window", 150, "--stride", 50, out="data/out")
    assert [entry["name"] for entry in result["excluded"]] == ["FAILED"]


def test_a_workbook_s_sheets_titles_and_calendar():
    with pd.ExcelWriter("book.xlsx") as book:
        pd.DataFrame({"notes": ["none"]}).to_excel(book, sheet_name="About")
        PRICES.to_excel(book, sheet_name="Prices", startrow=2)
    book = openpyxl.load_workbook("book.xlsx")
    book["Prices"]["A1"], book.epoch = "Closing prices", openpyxl.utils.datetime.CALENDAR_MAC_1904
    book.save("book.xlsx")
    same_panel("book.xlsx:Prices")
    assert "2021-01-04 to 2021-10-11" in run("plan", "book.xlsx:Prices").stderr
    assert "About, Prices" in refusal("plan", "book.xlsx:Price")


def test_volumes_and_quotes_are_no_instruments_in_any_language():
    rng = np.random.default_rng(0)
    volumes = pd.DataFrame(
        rng.lognormal(12, 0.5, PRICES.shape).astype(int), PRICES.index, PRICES.columns
    )
    pd.concat([PRICES, volumes.add_suffix(" Umsatz")], axis=1).to_csv("beside.csv")
    assert "AKX Umsatz" in refusal("plan", "beside.csv")
    quotes = {
        field: PRICES * (1 + 0.004 * rng.standard_normal(PRICES.shape))
        for field in ("始値", "高値", "安値")
    }
    table = pd.concat(quotes | {"終値": PRICES, "出来高": volumes}, axis=1)
    table.set_axis([f"{name}_{field}" for field, name in table], axis=1).to_csv(
        "grid.csv", encoding="utf-16"
    )
    assert "--value-column" in refusal("plan", "grid.csv", "--encoding", "utf-16")
    same_panel("grid.csv", "--encoding", "utf-16", "--value-column", "終値")
    PRICES.set_axis([f"G{i // 6}_{i % 6}" for i in range(24)], axis=1).to_csv("numbered.csv")
    assert correlation_of("numbered.csv").shape == (24, 24)


def test_instruments_that_share_almost_no_dates_are_named():
    apart, weekly = PRICES.copy(), PRICES.copy()
    apart.iloc[:100, :12], apart.iloc[100:, 12:] = np.nan, np.nan
    weekly.loc[weekly.index.weekday < 4, "AKX"] = np.nan
    for table, words in (
        (apart, "24 instrument(s) share almost no dates"),
        (weekly, "day by day: AKX"),
    ):
        table.to_csv("table.csv")
        assert words in run("plan", "table.csv").stderr


@pytest.mark.parametrize("of_returns", [False, True])
def test_a_horizon_compounds_returns_across_holidays(of_returns):
    prices = PRICES.copy()
    prices.iloc[[10, 33], :8] = np.nan
    table = prices.ffill().pct_change().where(prices.notna())[1:] if of_returns else prices
    table.to_csv("table.csv")
    expected = prices.ffill()[::5].pct_change()
    np.testing.assert_allclose(
        correlation_of("table.csv", "--horizon", 5), expected.corr(), atol=2e-6
    )


def test_every_question_is_asked_at_once():
    days = LONG[LONG.Date.dt.day <= 12].rename(columns={"close": "bid"})
    days.assign(ask=1.5).to_csv("table.csv", index=False, date_format="%d/%m/%Y")
    message = refusal("cluster", "table.csv")
    assert "--value-column" in message and "--date-order" in message


def test_files_that_unpack_past_the_limit_or_are_cut_short():
    rows = b"a,b\n" + b"1,2\n" * 5_000_000
    Path("bomb.csv.gz").write_bytes(gzip.compress(rows, 6))
    with zipfile.ZipFile("bomb.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("table.csv", rows)
    for path in ("bomb.csv.gz", "bomb.zip"):
        assert "unpacks past the limit" in refusal("cluster", path)
    Path("cut.csv.gz").write_bytes((AWKWARD / "prices.csv.gz").read_bytes()[:9000])
    assert "truncated" in refusal("cluster", "cut.csv.gz")
    PRICES.to_pickle("prices.bin")
    assert "read_pickle" in refusal("cluster", "prices.bin")


def test_a_formula_after_a_space_stays_text():
    names = np.array([" =4", *PRICES.columns[1:]], dtype=h5py.string_dtype())
    path = save("r.h5", returns=PRICES.pct_change().to_numpy()[1:].T, instruments=names)
    result = Result("cluster", path, "--k", 4)
    assert result.table("labels.csv").instrument[0] == "' =4"
    again = Result("cluster", path, "--k", 4, "--truth", "out/labels.csv", out="again")
    assert again["ari_vs_truth"] == 1 and again["warnings"] == []
