"""Files that could be misread in silence are read right, or refused with the cause."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from saved_files import PRICES, SAVED, bars, by_field, folder, swapped, unix_times, write
from support import FORMS, Result, csv, market, refusal, run, texts
from text_forms import skip_without_arrow

FORMATS = FORMS.parent / "formats"


def assert_clean(path, *options, ranks=2):
    result = Result("pca", path, "--k", 1, "--covariance", *options, ranks=ranks)
    names = texts(result["instruments"])
    assert sorted(names) == sorted(PRICES)
    assert texts(result["dates"]) == list(PRICES.index[1:].strftime("%Y-%m-%d"))
    np.testing.assert_allclose(result["covariance"], PRICES[names].pct_change().cov(), atol=1e-9)


@pytest.mark.parametrize("name", SAVED)
def test_each_form_gives_the_clean_file_s_returns(name):
    if "feather" in name or "parquet" in name:
        skip_without_arrow(".parquet")
    path, _, flags = write(name)
    assert_clean(path, *flags)


@pytest.mark.parametrize("form", ["long", "wide", "folder", "long.parquet", "wide.parquet"])
@pytest.mark.parametrize("gap", [np.nan, -999])
def test_adjusted_prices_that_end_early_are_a_question(form, gap):
    skip_without_arrow(form)
    tables = {name: bars(name).assign(**{"Adj Close": PRICES[name]}) for name in PRICES}
    tables["CLX"].iloc[150:, -1] = gap
    if form == "folder":
        path = folder(lambda name: tables[name].to_csv())
    else:
        table = pd.concat(tables, axis=int("wide" in form), names=["ticker"])
        (table.to_parquet if "parquet" in form else table.to_csv)(path := form)
    message = refusal("plan", path, ranks=2)
    assert "CLX" in message and "--value-column" in message
    assert_clean(path, "--value-column", "Close")


def test_a_download_that_failed_is_left_out():
    path = folder(lambda name: bars(name).to_csv())
    Path(path, "3988.HK.csv").write_text("Price,Close\nTicker,3988.HK\nDate,\n")
    labels = Result("cluster", path, "--k", 4).table("labels.csv")
    assert list(labels.instrument[labels.cluster < 0]) == ["3988.HK"]


def test_a_ticker_without_adjusted_prices_is_not_dropped():
    adjusted = pd.concat({"Adj Close": PRICES.iloc[:, 1:]}, axis=1)
    assert "AKX has closing" in refusal("plan", csv(pd.concat([by_field(), adjusted], axis=1)))


def test_a_stock_that_is_always_negative_is_a_question():
    path = csv(PRICES.assign(CLX=-PRICES.CLX))
    assert "CLX is negative on every day" in refusal("plan", path, ranks=3)
    assert_clean(path, "--values", "prices")


def test_a_rate_that_crosses_zero_keeps_its_sign():
    rate = np.linspace(2, -1, 201) + 0.0075
    said = run("plan", csv(PRICES.assign(CLX=rate))).stderr
    assert "midpoints" not in said and "taken as missing: CLX" in said


def test_totals_are_neither_days_nor_instruments():
    returns = PRICES.pct_change()[1:]
    total = returns.sum().to_frame("Total").T
    dated = returns.set_axis(returns.index.strftime("%Y-%m-%d"))
    for parts in ([returns.reset_index(drop=True), total], [total, dated]):
        result = Result("pca", csv(pd.concat(parts)), "--k", 1)
        assert len(result["scores"]) == 200 and texts(result["instruments"]) == list(PRICES)
    summed = dated.assign(Total=dated.sum(axis=1))
    for table in (summed, summed.T):
        assert "'Total' is the sum" in refusal("plan", csv(table), ranks=2)
    assert "24 instruments" in run("plan", csv(PRICES.rename(columns={"AKX": "ALL"}))).stderr


@pytest.mark.parametrize("retyped", ["akx", "AKX."])
def test_a_retyped_ticker_is_no_second_instrument(retyped):
    rows = PRICES.rename_axis(columns="ticker").unstack().rename("close").reset_index()
    rows.loc[50:60, "ticker"] = retyped
    rows.loc[len(rows)] = ["AKX", *rows.iloc[50, 1:]]
    rows.sort_values("ticker").to_csv("long.csv", index=False)
    assert "typed in two ways" in refusal("plan", "long.csv", ranks=2)
    said = run("plan", csv(PRICES.rename(columns={"CLX": retyped})), ranks=2).stderr
    assert "24 instruments" in said and f"AKX and {retyped}" in said


def test_dates_that_are_swapped_for_some_or_mix_two_counts_are_refused():
    some = PRICES.iloc[:, :12].set_axis(swapped(PRICES.index))
    table = pd.concat([some, PRICES.iloc[:, 12:]], axis=1).sort_index()
    assert "swapped in some" in refusal("plan", csv(table))
    days = (PRICES.index - pd.Timestamp(0)).days
    mixed = np.where(np.arange(201) < 100, days + 25569, days * 86400)
    assert "one unit" in refusal("plan", csv(PRICES.set_axis(pd.Index(mixed, name="date"))))


@pytest.mark.parametrize("seed", range(4))
def test_clean_calendars_and_signed_returns_are_left_alone(seed):
    returns = market([4, 4], days=30 + 100 * seed, seed=seed)[0]
    for frequency in ("D", "B", "MS", "W-SAT"):
        dates = pd.date_range(f"200{seed}-0{seed + 1}-01", periods=len(returns), freq=frequency)
        table = (np.sign(returns) / 100 if frequency == "D" else returns).set_axis(dates)
        said = run("plan", csv(table.sample(frac=1, random_state=seed))).stderr
        assert "swapped" not in said and f"{len(returns)} returns" in said


@pytest.mark.parametrize(
    ("key", "dates"),
    [
        ("dates", pd.bdate_range("2021-01-04", periods=30)),
        ("D", pd.date_range("2021-01-04", periods=30)),
        ("B", pd.bdate_range("2021-01-04", periods=30)),
        ("Q", pd.date_range("2021-04-01", periods=30, freq="QS") - pd.Timedelta("1D")),
        ("W", pd.date_range("2021-01-04", periods=30, freq="W-FRI")),
        ("M", pd.date_range("2021-02-01", periods=30, freq="MS") - pd.Timedelta("1D")),
    ],
)
def test_a_pandas_store_keeps_its_dates_and_periods(key, dates):
    result = Result("pca", f"{FORMATS / 'calendars.h5'}:/{key}", "--k", 1)
    assert texts(result["dates"]) == list(dates[1:].strftime("%Y-%m-%d"))


def test_names_reach_the_results_as_utf8_or_not_at_all():
    archive = Path(shutil.make_archive("in", "zip", folder(lambda name: bars(name).to_csv())))
    archive.write_bytes(archive.read_bytes().replace(b"AKX.csv", b"A\x90X.csv"))
    assert "AÉX" in set(Result("cluster", archive, "--k", 4).table("labels.csv").instrument)
    PRICES.rename(columns={"AKX": "AÉX"}).to_csv("in.csv", encoding="cp1252")
    for command in ("cluster", "svd"):
        assert "--encoding" in refusal(command, "in.csv", "--k", 2)
        result = Result(command, "in.csv", "--k", 2, "--encoding", "cp1252", out=command)
        assert "AÉX" in texts(result.arrays["columns" if command == "svd" else "instruments"])


def test_month_starts_that_a_spreadsheet_made_januaries():
    months = pd.date_range("2005-01-01", periods=len(PRICES), freq="MS")
    result = Result("pca", csv(PRICES.set_axis(swapped(months))), "--k", 1)
    assert texts(result["dates"]) == list(months[1:].strftime("%Y-%m-%d"))


def test_the_first_trading_days_of_years_stay_in_january():
    years = pd.date_range("1980-01-02", periods=40, freq=pd.offsets.BYearBegin())
    result = Result("pca", csv(PRICES[:40].set_axis(years)), "--k", 1)
    assert texts(result["dates"]) == list(years[1:].strftime("%Y-%m-%d"))


def test_large_whole_numbers_are_times_only_if_they_step_one_way():
    rows = unix_times("ts").rename_axis(columns="ticker").unstack().reset_index(name="close")
    rows.insert(1, "cap", (1e7 * rows.close + 1e8).astype(int))
    assert_clean(csv(rows.set_index("ticker")))
    assert "--date-column" in refusal("plan", csv(rows.set_index("ticker").drop(columns="ts")))
