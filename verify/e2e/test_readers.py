from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from saved_files import PRICES
from support import FORMS, Result, load, refusal, run
from text_forms import (
    AMBIGUOUS,
    BROKEN,
    LONG,
    TEXTS,
    correlation_of,
    skip_without_arrow,
    with_fields,
)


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


@pytest.mark.parametrize("name", AMBIGUOUS)
def test_ambiguity_names_the_option_that_settles_it(name):
    text, cause, option = AMBIGUOUS[name]
    Path("table.csv").write_text(text)
    message = refusal("cluster", "table.csv", ranks=2)
    assert cause in message and option.split("=")[0] in message
    assert Result("cluster", "table.csv", "--k", 4, option)["n"] == 24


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
