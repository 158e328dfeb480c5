"""The prices of forms/clean.csv as vendors, spreadsheets and libraries save them. Each function
writes one form into the current folder, and returns its path and any options that it needs."""

import gzip
import io
import shutil
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd

from support import clean_prices, csv

PRICES = clean_prices()
SAVED = {}


def form(write):
    SAVED[write.__name__] = write
    return write


def bars(ticker):
    close = PRICES[ticker]
    volumes = np.random.default_rng(0).integers(10**5, 10**7, len(close))
    fields = {"Open": close.shift().bfill(), "High": 1.1 * close, "Low": 0.9 * close}
    return pd.DataFrame(fields | {"Close": close, "Volume": volumes})


def by_field():
    """As yfinance gives several tickers."""
    table = pd.concat({name: bars(name) for name in PRICES}, axis=1, names=["Ticker", "Price"])
    return table.swaplevel(axis=1).sort_index(axis=1, level=0, sort_remaining=False)


def swapped(dates):
    return pd.Index([d.replace(month=d.day, day=d.month) if d.day <= 12 else d for d in dates])


def with_midpoints(share):
    return PRICES * np.where(np.random.default_rng(0).random(PRICES.shape) < share, -1, 1)


def folder(text_of, ending=".csv"):
    Path("in").mkdir()
    for name in PRICES:
        Path("in", name + ending).write_text(text_of(name))
    return "in"


def workbook(change, frame=PRICES):
    frame.to_excel("in.xlsx")
    book = openpyxl.load_workbook("in.xlsx")
    change(book)
    book.save("in.xlsx")
    return "in.xlsx"


def rewritten(path, change):
    """An archive, with each (name, bytes) changed."""
    with zipfile.ZipFile(path) as old:
        members = [change(name, old.read(name)) for name in old.namelist()]
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as new:
        for name, content in members:
            new.writestr(name, content)
    return path


@form
def crsp_midpoints():
    return [csv(with_midpoints(0.3).rename_axis(columns="ticker").unstack().rename("PRC"))]


@form
def a_few_midpoints_in_a_wide_table():
    return [csv(with_midpoints(0.002))]


@form
def day_and_month_swapped():
    return [csv(PRICES.set_axis(swapped(PRICES.index)))]


@form
def swapped_and_then_sorted():
    return [csv(PRICES.set_axis(swapped(PRICES.index)).sort_index())]


@form
def unix_times_that_change_unit():
    seconds = (PRICES.index - pd.Timestamp(0)) // pd.Timedelta("1s")
    return [csv(PRICES.set_axis((seconds * 1000 ** (np.arange(201) // 70)).rename("time")))]


@form
def blank_first_rows():
    return [csv(PRICES.reindex(pd.bdate_range(end=PRICES.index[-1], periods=9000, name="Date")))]


@form
def notes_beside_the_table():
    lines = PRICES.to_csv().splitlines()
    notes = {3: "checked", 40: "17.5"}
    Path("in.csv").write_text(
        "".join(f"{x}{',' * 60}{notes.get(i, '')}\n" for i, x in enumerate(lines))
    )
    return ["in.csv"]


@form
def yfinance_folder():
    return [folder(lambda name: by_field().xs(name, axis=1, level=1, drop_level=False).to_csv())]


@form
def quantmod_folder():
    return [folder(lambda name: bars(name).add_prefix(f"{name}.").to_csv(index_label="Index"))]


@form
def bars_without_a_header():
    return [folder(lambda name: bars(name).to_csv(header=False)), {"value_column": 5}]


@form
def exchange_bars_in_milliseconds():
    times = (PRICES.index - pd.Timestamp(0)) // pd.Timedelta("1ms")
    return [
        folder(lambda name: bars(name).set_axis(times).to_csv(header=False)),
        {"value_column": 5},
    ]


@form
def gzip_in_a_zip():
    archive = shutil.make_archive("in", "zip", folder(lambda name: bars(name).to_csv()))
    return [rewritten(archive, lambda name, text: (name + ".gz", gzip.compress(text)))]


@form
def workbooks_in_a_zip():
    with zipfile.ZipFile("in.zip", "w") as archive:
        for name in PRICES:
            PRICES[name].rename("Close").to_excel(book := io.BytesIO())
            archive.writestr(name + ".xlsx", book.getvalue())
    return ["in.zip"]


@form
def accounting_formats():
    def change(book):
        for column, code in (("C", r"_-* #,##0.00\ _C_H_F_-"), ("D", "#,##0.00 USD")):
            for cell in book.active[column][1:]:
                cell.number_format = code

    return [workbook(change)]


@form
def stray_cells():
    return [workbook(lambda book: [book.active.cell(row, 2000, "x") for row in (5, 400)])]


@form
def notes_and_a_chart_first():
    def change(book):
        notes = book.create_sheet("Notes", 0)
        for row in (["Closing prices"], ["Stocks", 24], ["Days", 201]):
            notes.append(row)
        book.create_chartsheet("Chart", 0).add_chart(openpyxl.chart.LineChart())

    return [workbook(change)]


def unix_times(heading):
    return PRICES.set_axis(pd.Index(PRICES.index.astype("M8[s]").astype(int), name=heading))


@form
def unix_times_under_an_unknown_heading():
    return [csv(unix_times("ts"))]


@form
def unix_times_in_a_long_table():
    return [csv(unix_times("ts").rename_axis(columns="ticker").stack().rename("close"))]


@form
def packed_dates_as_floats():
    return [csv(PRICES.set_axis(PRICES.index.strftime("%Y%m%d.0").rename("Date")))]


@form
def merged_headings():
    by_field().to_excel("in.xlsx")
    return ["in.xlsx"]


@form
def merged_dates_and_footer():
    def change(book):
        book.active.append(["Source: a vendor"])
        book.active.merge_cells(f"A{book.active.max_row}:C{book.active.max_row}")

    return [workbook(change, PRICES.rename_axis(columns="ticker").stack().rename("close"))]


@form
def escapes_empty_strings_and_renamed_parts():
    PRICES.to_excel("in.xlsx", engine="openpyxl")
    changes = {
        b">AKX<": b">AKX_x000D_\n<",
        b'</row><row r="9"': b'<c r="AA8" t="s"/></row><row r="9"',
        b"sharedStrings.xml": b"Text.xml",
        b"styles.xml": b"Looks.xml",
    }

    def change(name, content):
        name = name.encode()
        for old, new in changes.items():
            name, content = name.replace(old, new), content.replace(old, new)
        return name.decode(), content

    return [rewritten("in.xlsx", change)]


@form
def first_feather():
    PRICES.reset_index().to_feather("in.feather", version=1)
    return ["in.feather"]


@form
def parquet_by_unix_times_newest_first():
    seconds = (PRICES.index - pd.Timestamp(0)) // pd.Timedelta("1s")
    PRICES.set_axis(seconds.rename("timestamp"))[::-1].to_parquet("in.parquet")
    return ["in.parquet"]


@form
def a_parquet_file_a_ticker():
    Path("in.parquet").mkdir()
    for name in PRICES:
        bars(name).to_parquet(f"in.parquet/{name}.parquet")
    return ["in.parquet"]


def write(name):
    """The path, and its options as keywords and as flags."""
    path, keywords = (*SAVED[name](), {})[:2]
    return path, keywords, [f"--{key.replace('_', '-')}={x}" for key, x in keywords.items()]
