"""Files that could be misread in silence are read right, or refused with the cause."""

import gzip
import itertools
import shutil
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse

from saved_files import PRICES, SAVED, bars, by_field, folder, swapped, unix_times, write
from support import FORMS, Result, csv, market, prices_of, refusal, run
from test_readers import skip_without_arrow

FORMATS = FORMS.parent / "formats"


def texts(values):
    return [value.decode() for value in values]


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


@pytest.mark.parametrize("labels", ["%Y%m", "%Y-%m-01", "last trading day"])
def test_months_meet_however_they_are_labelled(labels):
    months = pd.period_range("2005-01", periods=120, freq="M")
    factors = pd.DataFrame(np.random.default_rng(0).normal(0, 0.04, (120, 2)), columns=["A", "B"])
    ends = months.end_time.normalize()
    csv(pd.DataFrame({"FUND": factors.to_numpy() @ [1.2, -0.5]}, ends))
    dates = months.strftime(labels) if "%" in labels else ends.map(pd.offsets.BDay().rollback)
    csv(factors.set_axis(dates.rename("date")), "factors.csv")
    result = Result("regress", "in.csv", "--factors", "factors.csv")
    assert result["observations"] == 120
    np.testing.assert_allclose(result["exposures"][0], [1.2, -0.5], atol=1e-3)
    csv(factors.set_axis(ends + pd.Timedelta("1D")), "factors.csv")
    assert "a month apart" in refusal("regress", "in.csv", "--factors", "factors.csv", ranks=2)


def test_month_starts_that_a_spreadsheet_made_januaries():
    months = pd.date_range("2005-01-01", periods=len(PRICES), freq="MS")
    result = Result("pca", csv(PRICES.set_axis(swapped(months))), "--k", 1)
    assert texts(result["dates"]) == list(months[1:].strftime("%Y-%m-%d"))


def test_the_first_trading_days_of_years_stay_in_january():
    years = pd.date_range("1980-01-02", periods=40, freq=pd.offsets.BYearBegin())
    result = Result("pca", csv(PRICES[:40].set_axis(years)), "--k", 1)
    assert texts(result["dates"]) == list(years[1:].strftime("%Y-%m-%d"))


def test_a_first_row_in_order_is_data_and_ones_are_no_total():
    csv(PRICES[PRICES.iloc[0].sort_values().index])
    table = pd.read_csv("in.csv", index_col=0)
    table.to_csv("bare.csv", header=False, index=False)
    assert "201 prices" in run("plan", "bare.csv").stderr
    shares = table.div(table.sum(axis=1), axis=0)
    assert Result("svd", csv(shares.assign(intercept=1.0)), "--k", 1)["columns"] == 25
    table = table.assign(Total=table.sum(axis=1), Average=table.mean(axis=1))
    assert "'Total' is the sum" in refusal("svd", csv(table), "--k", 1, ranks=3)


@pytest.mark.parametrize(
    ("form", "given"), [("matrix.mtx.gz", ""), ("matrix.mtx.gz", "."), ("v3.h5", ""), ("v2.h5", "")]
)
def test_counts_from_10x_keep_their_names(form, given):
    counts = scipy.sparse.csc_matrix(np.random.default_rng(0).poisson(0.5, (30, 30)))
    ids, cells = ([f"{stem}{i}" for i in range(30)] for stem in ("ENSG", "AAC-"))
    symbols = ["TWIN", "TWIN", *(f"G{i}" for i in range(28))]
    if form.endswith(".gz"):
        with gzip.open(form, "wb") as file:
            scipy.io.mmwrite(file, counts)
        for name, rows in (("features", [ids, symbols]), ("barcodes", [cells])):
            pd.DataFrame(rows).T.to_csv(f"{name}.tsv.gz", sep="\t", header=False, index=False)
    else:
        keys = ("features/id", "features/name") if form == "v3.h5" else ("genes", "gene_names")
        with h5py.File(form, "w") as file:
            group = file.create_group("matrix" if form == "v3.h5" else "GRCh38")
            for key in ("data", "indices", "indptr", "shape"):
                group[key] = getattr(counts, key)
            for key, names in zip((*keys, "barcodes"), (ids, symbols, cells), strict=True):
                group[key] = np.array(names, "S")
    result = Result("svd", given or form, "--k", 1, ranks=2)
    assert texts(result["instruments"]) == ids[:2] + symbols[2:]
    assert texts(result.arrays["columns"]) == cells
    left = np.linalg.svd(counts.toarray())[0][:, 0]
    np.testing.assert_allclose(abs(result["U"][:, 0]), abs(left), atol=1e-3)


@pytest.mark.parametrize(
    ("columns", "prefix", "index"),
    [
        (["u", "v"], "", False),
        (["u", "v"], "", True),
        (["first", "second"], "S", False),
        ([0, 1, 2], "", False),
        (None, "", False),
    ],
)
def test_a_header_is_no_link(columns, prefix, index):
    pairs = [
        (f"{prefix}{i}", f"{prefix}{j}", 0.5) for i in range(20) for j in range(i // 10 * 10, i)
    ]
    table = pd.DataFrame(pairs).iloc[:, : len(columns or "ab")]
    table.to_csv("links.csv", header=columns or False, index=index)
    result = Result("factor", "links.csv", "--k", 2)
    assert result["n"] == 20 and sorted(np.bincount(result["labels"])) == [10, 10]
    assert abs(result["H"].max() - result["H"].max(1).min()) < 0.05


@pytest.mark.parametrize(
    ("first", "weight", "nodes"),
    [
        ("STOCK,PEER", "", None),
        ("0700.HK,9988.HK", "", None),
        ("GOOG,GOOGL,1", ",0.5", None),
        ("GOOG,GOOGL,0.9", ",0.5", 9),
        ("GOOG,GOOGL,3", ",0.5", None),
        ("BACpL,BACpK", "", None),
        ("ticker,ticker", "", 7),
        ("V1,V2", "", 7),
        ("A,B,2021", ",0.5", 7),
    ],
)
def test_a_first_row_that_could_be_a_header_or_a_link_is_a_question(first, weight, nodes):
    pairs = [*itertools.combinations(["GE", "IBM", "KO", "PG", "XOM"], 2), ("FOX", "FOXA")]
    Path("links.csv").write_text(first + "".join(f"\n{a},{b}{weight}" for a, b in pairs))
    if nodes:
        assert Result("factor", "links.csv", "--k", 1)["n"] == nodes
    else:
        assert "a header or a link" in refusal("factor", "links.csv", "--k", 1)


@pytest.mark.parametrize(
    ("headings", "corner"),
    [([0.25, 0.5, 0.75, 1, 2], "fund"), ([0.25, 0.5, 1, 2, 5], "F9X"), (range(2019, 2025), "F9X")],
)
def test_a_scale_heads_a_matrix_and_totals_are_refused(headings, corner):
    values = np.random.default_rng(0).gamma(1, 1000, (30, len(headings)))
    table = pd.DataFrame(values, pd.Index([f"F{i}" for i in range(30)], name=corner), headings)
    table = table.round().astype(int) if isinstance(headings, range) else table
    result = Result("svd", csv(table), "--k", 1, ranks=2)
    assert result["rows"] == 30 and list(map(float, result.arrays["columns"])) == list(headings)
    assert Result("svd", csv(table.add_prefix("y")[::-1]), "--k", 1)["rows"] == 30
    table.to_csv("bare.csv", header=False)
    assert Result("svd", "bare.csv", "--k", 1)["rows"] == 30
    totalled = pd.concat([table.sum().to_frame("Summe").T, table]).add_prefix("y")
    assert "'Summe' is the sum" in refusal("svd", csv(totalled), "--k", 1, ranks=2)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("ticker,weight,side\nAKX,1,Long\nBKX,0.5,SHORT", None),
        ("L/S,ticker,weight\nL,AKX,1\nS,BKX,-0.5", None),
        ("date,ticker,weight\n2024-01-02,AKX,1\n2024-01-02,BKX,-0.5\n,Total,0.5", None),
        ("ticker,weight,size,bought\nAKX,1,L,2023-05-01\nBKX,-0.5,S,2024-01-02", None),
        ("date,ticker,weight\n2024-01-02,AKX,1\n2024-02-01,BKX,1", "2 dates"),
        ("ticker,weight,when\nAKX,1,2024-01-02\nAKX,1,2024-02-01", "2 dates"),
        ("quarter,ticker,weight\n2021Q1,AKX,0.2\n2021Q2,AKX,0.3", "2 dates"),
        ("ticker,weight,Fund\nAKX,1,Growth\nBKX,-0.5,Value", None),
        ("ticker,weight,B/S\nAKX,1,B\nBKX,0.5,S", None),
        (
            "ticker,weight,Purchase Date\nAKX,0.5,2023-05-01\nAKX,0.5,2024-01-02\nBKX,-0.5,2024-01-02",
            None,
        ),
        ("ticker,weight,Analyst View\nAKX,1,Buy\nBKX,0.5,Sell", "may give each position's side"),
        ("ticker,weight,Long/Short\nAKX,1,\nBKX,-0.5,Short", None),
        ("ticker,weight,Buy/Sell\nAKX,1,B\nBKX,0.5,SS", None),
        ("ticker,weight,class\nAKX,1,Short-term bonds\nBKX,-0.5,Equity", None),
        ("ticker,weight,Long/Short\nAKX,1,\nBKX,0.5,Short", "may give each"),
        ("ticker,weight,Position\nAKX,1,Long\nBKX,0.5,Short\nCKX,1,Flat", "may give each"),
        ("ticker,weight,type\nAKX,1,Long Equity\nBKX,0.5,Short Equity", "may give each"),
        ("ticker,weight,quantity\nAKX,1,100\nBKX,0.5,-50", "may give each"),
        ("trade_date,ticker,weight\n2024-01-02,AKX,1\n2024-02-01,AKX,1", "2 dates"),
        ("account,ticker,weight\nA,AKX,1\nB,AKX,0.4\nB,BKX,0.6", "2 portfolios"),
        ("ticker,weight,side\nAKX,1,long\nBKX,1,kurz", "'kurz' is not the side"),
    ],
)
def test_a_portfolio_has_one_date_and_its_sides(text, cause):
    Path("book.csv").write_text(text)
    line = ["risk", FORMS / "clean.csv", "--k", 4, "--portfolio", "book.csv"]
    if cause:
        assert cause in refusal(*line)
    else:
        assert list(Result(*line).table("risk_by_position.csv").weight) == [1, -0.5]


def test_a_long_only_book_may_have_other_columns():
    Path("book.csv").write_text(
        "ticker,weight,Name,Position P&L,Exchange,Held,Rating\n"
        "AKX,0.5,Longfor Group,-5,SS,Long Term,Buy\n"
        "BKX,0.25,Short Treasury ETF,3,SS,Short Term,Sell\n"
        "CKX,0.25,Acme,3,SS,Short Term,Hold\n"
    )
    result = Result("risk", FORMS / "clean.csv", "--k", 4, "--portfolio", "book.csv")
    assert sorted(result.table("risk_by_position.csv").weight) == [0.25, 0.25, 0.5]


def test_large_whole_numbers_are_times_only_if_they_step_one_way():
    rows = unix_times("ts").rename_axis(columns="ticker").unstack().reset_index(name="close")
    rows.insert(1, "cap", (1e7 * rows.close + 1e8).astype(int))
    assert_clean(csv(rows.set_index("ticker")))
    assert "--date-column" in refusal("plan", csv(rows.set_index("ticker").drop(columns="ts")))


def test_risk_stops_at_a_held_position_s_last_move_that_could_be_a_split():
    returns = market([8] * 3, days=400)[0]
    returns.iloc[-1, 0] = -0.9
    Path("book.csv").write_text("S0,1")
    line = ["risk", csv(prices_of(returns)), "--portfolio", "book.csv"]
    assert "S0 by -90%" in refusal(*line, ranks=2)
    kept, left = (Result(*line, "--splits", how)["portfolio"] for how in ("warn", "mask"))
    assert kept["volatility"] > 3 * left["volatility"]
