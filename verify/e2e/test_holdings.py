"""Holdings as brokers and issuers write them give the weights that they mean."""

from pathlib import Path

import pytest

from support import FORMS, Result, csv, market, prices_of, refusal

HELD_PRICES = prices_of(market([8] * 3, days=300)[0])
LAST = HELD_PRICES.iloc[-1]
READ = {
    "shares": ("Symbol,Quantity\nS0,10\nS1,-1000\n", [10 * LAST.S0, -1000 * LAST.S1]),
    "money": ('Symbol,Quantity,Market Value\nS0,1,"$1,500.50"\nS1,2,($20)\n', [1500.5, -20]),
    "thousands of shares": (
        'Symbol,Shares\nS0,"1,000"\nS1,"2,500"\n',
        [1e3 * LAST.S0, 2500 * LAST.S1],
    ),
    "a cash account": (
        "Symbol,Value,Type\nS0,5000,Cash\nS1,700,Margin\nSPAXX,9,Cash\n",
        [5000, 700],
    ),
    "beside an index": ("Ticker,Index Weight,Weight\nS0,0.1,0.6\nS1,0.9,0.4\n", [0.6, 0.4]),
    "basis points": ("Ticker,Weight (bps)\nS0,6000\nS1,25\n", [0.6, 0.0025]),
    "percent": ("Ticker,Weight (%)\nS0,2.5\nS1,40\n", [0.025, 0.4]),
    "percent without a heading": ("S0,60\nS1,41\n", [0.6, 0.41]),
    "money that adds up to 100": ("Ticker,Value\nS0,60\nS1,40\n", [60, 40]),
    "money without a heading": ("S0,600\nS1,400\n", [600, 400]),
    "cash": ("ticker,weight\nS0,0.5\nS1,0.2\nCASH,0.2\nUSD,0.1\n", [0.5, 0.2]),
    "sides": ("ticker,side,weight\nS0,Equity Long,0.5\nS1,Equity Short,0.5\n", [0.5, -0.5]),
    "durations": ("ticker,weight,duration\nS0,0.5,Long\nS1,0.5,Short\n", [0.5, 0.5]),
    "decimal commas": ("Ticker;Weight\nS0;0,25\nS1;0,75\n", [0.25, 0.75]),
    "an issuer's": (
        'A fund\nAs of,"Dec 01, 2016"\n\nTicker,Name,Weight\nS0,Shell,50%\nS1,Total,50%\n\n'
        '"Holdings may change, and are not advice."\n',
        [0.5, 0.5],
    ),
}
REFUSED = {
    "a typo": ("ticker,weight\nS0,0.5\nS1,O.5\n", "line 3, column weight: 'O.5'"),
    "a typo for a header": ("S0,O.5\nS1,0.5\n", "O.5"),
    "sides under another heading": ("ticker,weight,type\nS0,1,Long\nS1,1,Short\n", "'type'"),
    "two weights": ("Ticker,Target Weight,Current Weight\nS0,0.1,0.6\nS1,0.9,0.4\n", "any of"),
    "a lost comma": ("Symbol,Weight\nS0,0.5\nS1 0.3\nS2,0.2\n", "line 3"),
    "sections": ("Symbol,Value\nS0,5000\nS2,10\nShort positions,\nS1,3000\n", "minus sign"),
    "an option": ("Ticker,Put/Call,Value\nS0,,5000\nS1,Put,3000\n", "S1 is an option"),
    "two currencies": ("Ticker,Value\nS0,$1000\nS1,¥150000\n", "currencies"),
    "thousands or decimals": ("Symbol;Wert\nS0;10.000\nS1;500\n", "--decimal"),
}


@pytest.mark.parametrize("case", READ)
def test_holdings_are_read(case):
    text, weights = READ[case]
    Path("held.csv").write_text(text)
    result = Result("risk", csv(HELD_PRICES), "--portfolio", "held.csv", ranks=1 + len(case) % 3)
    held = result.table("risk_by_position.csv").sort_values("instrument")
    assert list(held.weight) == pytest.approx(weights, rel=1e-5)


@pytest.mark.parametrize("case", REFUSED)
def test_a_doubt_about_holdings_is_named(case):
    text, words = REFUSED[case]
    Path("held.csv").write_text(text)
    assert words in refusal("risk", csv(HELD_PRICES), "--portfolio", "held.csv")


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
