"""The report in a real browser."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

from support import ROOT, clean_prices, csv, run

webdriver = pytest.importorskip("selenium.webdriver")
pytestmark = pytest.mark.skipif(not shutil.which("chromedriver"), reason="Chromium is missing")
INPUTS = ROOT / "inputs"
SEARCHED_ROWS = "input + div tr:has(td)"


@pytest.fixture(scope="module")
def browser():
    options = webdriver.ChromeOptions()
    # It may run as root, and must look up no host.
    for flag in (
        "headless",
        "no-sandbox",
        "disable-background-networking",
        "host-resolver-rules=MAP * ~NOTFOUND",
    ):
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    service = webdriver.chrome.service.Service(shutil.which("chromedriver"))
    with webdriver.Chrome(options=options, service=service) as opened:
        yield opened


def show(browser, *arguments):
    run(*arguments, "-o", "out")
    run("report", "out")
    alone = shutil.copy("out/report.html", "alone.html")
    shutil.rmtree("out/figures")
    browser.get(Path(alone).absolute().as_uri())


def search(browser, text):
    """The first cells of the rows that are left."""
    box = browser.find_element("tag name", "input")
    box.send_keys(webdriver.Keys.CONTROL, "a")
    box.send_keys(webdriver.Keys.BACKSPACE, text)
    return browser.execute_script(
        "return [...document.querySelectorAll(arguments[0])]"
        ".filter(row => row.offsetHeight > 0).map(row => row.cells[0].textContent)",
        SEARCHED_ROWS,
    )


@pytest.mark.parametrize(
    "arguments",
    [
        ["risk", INPUTS / "prices.csv", "--portfolio", INPUTS / "holdings.csv", "--backtest"],
        ["monitor", INPUTS / "prices.csv"],
        ["nmf", INPUTS / "counts.spz", "--k", 4, "--restarts", 3],
    ],
    ids=lambda arguments: arguments[0],
)
def test_a_report_shows_every_figure_by_itself(browser, arguments):
    show(browser, *arguments)
    widths = browser.execute_script("return [...document.images].map(image => image.naturalWidth)")
    assert len(widths) >= 3 and min(widths) > 100
    assert browser.get_log("browser") == []


def test_the_search_keeps_the_rows_that_have_every_word(browser):
    sectors = pd.read_csv(INPUTS / "sectors.csv", index_col=0).sector
    show(browser, "cluster", INPUTS / "prices.csv", "--truth", INPUTS / "sectors.csv")
    assert sorted(search(browser, "Gas")) == [f"GAS{number}" for number in range(1, 7)]
    assert search(browser, "energy oil3") == ["OIL3"]
    assert search(browser, "oil3 gas1") == []
    assert len(search(browser, "")) == len(sectors)


def test_a_ticker_that_looks_like_markup_stays_text(browser):
    ticker = "<b id=made>A&amp;B</b>"
    show(browser, "cluster", csv(clean_prices().rename(columns={"AKX": ticker})))
    assert browser.find_elements("id", "made") == []
    assert search(browser, "a&amp;") == [ticker]
