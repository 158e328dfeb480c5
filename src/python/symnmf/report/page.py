"""A self-contained HTML page. All text passes through escape(), so tickers stay text."""

import base64
import csv
import io
import os
import warnings
from collections.abc import Iterable, Iterator, Sequence
from html import escape
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from .cells import FORMULA_GUARD

# One of these is in each file of a report.
MARKS = (b'<meta charset="utf-8"><meta name="format_version"', b"symnmf, format_version")
Row = dict[str, str]
BLUE, RED, GREY, GREEN = "#1f5fa8", "#c8442c", "#8a8f98", "#2a8a62"
STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1c2128; max-width: 1060px; margin: 2em auto; padding: 0 1em }
h1 { font-size: 1.6em; margin: 0 } h2 { font-size: 1.2em; margin: 1.6em 0 .4em; border-bottom: 1px solid #d5d9de }
h3 { font-size: 1em; margin: 1.2em 0 .3em } p { color: #4a525c; margin: .3em 0; overflow-wrap: anywhere }
.facts { display: flex; flex-wrap: wrap; gap: .6em; margin: 1em 0 }
.facts div { background: #f1f4f8; border-radius: 6px; padding: .4em 1em; color: #4a525c; font-size: .85em }
.facts b { display: block; font-size: 1.5em; color: #1c2128 }
figure { display: inline-block; vertical-align: top; margin: .4em 0; width: 49%; min-width: 320px }
figure.wide { width: 100% } img { width: 100% } figcaption { font-size: .85em; color: #4a525c; padding: 0 1em }
table { border-collapse: collapse; font-size: .9em; font-variant-numeric: tabular-nums; margin: .4em 0 }
th, td { text-align: left; vertical-align: top; padding: .2em 1.2em .2em 0; border-bottom: 1px solid #e6e9ed }
.banner { font-size: 1.25em; font-weight: 600; color: #1c2128; margin: .7em 0 .3em; padding: .4em .8em;
  border-left: 6px solid #2a8a62; background: #eaf5f0 } .urgent { border-color: #c8442c; background: #fbece9 }
summary { cursor: pointer; color: #1f5fa8 }
.warning { border-left: 4px solid #d9a21b; background: #fdf6e3; padding: .2em .7em; font-size: .9em }
input { font: inherit; padding: .3em .6em; width: 24em; max-width: 90% }
.scroll { max-height: 26em; overflow: auto } .scroll th { position: sticky; top: 0; background: white }
"""
# Hides the rows of the next table that lack any of the words typed.
SEARCH = (
    "const words = this.value.toLowerCase().split(' ');"
    "for (const row of [...this.nextSibling.firstChild.rows].slice(1)) {"
    " const text = [...row.cells].map(cell => cell.textContent).join(' ').toLowerCase();"
    " row.hidden = !words.every(word => text.includes(word)) }"
)

PLOT_STYLE = {
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "text.parse_math": False,
    "axes.formatter.use_mathtext": False,
    "pdf.fonttype": 42,
}


def new_figure(width: float = 5, height: float = 3.1) -> Figure:
    return Figure(figsize=(width, height), layout="constrained")


def log_scale(axes: Any) -> None:
    axes.set_yscale("log")
    axes.yaxis.set_major_formatter("{x:g}")
    low, high = axes.get_ylim()
    axes.yaxis.set_minor_formatter("{x:g}" if high < 8 * low else "")


def heat_map(axes: Any, table: np.ndarray, top: float, title: str) -> Any:
    """A cluster-by-cluster table; NaN is drawn grey."""
    axes.set_facecolor("#e6e9ed")
    image = axes.imshow(
        table,
        cmap="viridis",
        vmin=min(0, np.nanmin(table, initial=0)),
        vmax=top,
        interpolation="nearest",
    )
    axes.set(title=title, xlabel="cluster", ylabel="cluster")
    axes.locator_params(integer=True)
    return image


def texts(dataset: Any) -> list[str]:
    return [value.decode("utf-8", "replace") for value in dataset]


def listing(items: Sequence[str], total: int) -> str:
    return ", ".join(items) + (f" and {total - len(items):,} more" if total > len(items) else "")


def table_html(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    def line(tag: str, cells: Sequence[object]) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(str(cell))}</{tag}>" for cell in cells) + "</tr>"

    return "<table>" + line("th", headings) + "".join(line("td", row) for row in rows) + "</table>"


class Page:
    def __init__(self, folder: Path, summary: dict[str, Any], format_version: int) -> None:
        self.folder, self.summary, self.format_version = folder, summary, format_version
        self.title = f"symnmf {summary['command']}: {Path(summary['input']).name}"
        self.parts = [f"<h1>{escape(self.title)}</h1>"]
        self.figures: dict[str, Figure] = {}
        self.images: dict[str, bytes] = {}

    def rows_of(self, name: str) -> Iterator[Row]:
        with (self.folder / name).open(newline="", encoding="utf-8", errors="replace") as file:
            for row in csv.DictReader(file):
                yield {key: FORMULA_GUARD.sub("", cell) for key, cell in row.items()}

    def heading(self, text: str, level: int = 2) -> None:
        self.parts.append(f"<h{level}>{escape(text)}</h{level}>")

    def paragraph(self, text: str) -> None:
        self.parts.append(f"<p>{escape(text)}</p>")

    def banner(self, text: str, urgent: bool) -> None:
        self.parts.append(f'<p class="banner{" urgent" * urgent}">{escape(text)}</p>')

    def facts(self, facts: dict[str, object]) -> None:
        cards = "".join(
            f"<div><b>{escape(str(value))}</b>{escape(name)}</div>" for name, value in facts.items()
        )
        self.parts.append(f'<div class="facts">{cards}</div>')

    def table(
        self, headings: Sequence[str], rows: Iterable[Sequence[object]], folded: str = ""
    ) -> None:
        html = table_html(headings, rows)
        self.parts.append(
            f"<details><summary>{escape(folded)}</summary>{html}</details>" if folded else html
        )

    def searchable_table(
        self, headings: Sequence[str], rows: Iterable[Sequence[object]], hint: str
    ) -> None:
        self.parts.append(
            f'<input type="search" placeholder="{escape(hint)}" aria-label="{escape(hint)}" '
            f'oninput="{escape(SEARCH)}"><div class="scroll">{table_html(headings, rows)}</div>'
        )

    def rendered(self, figure: Figure, kind: str) -> bytes:
        buffer = io.BytesIO()
        metadata = {"Creator": f"symnmf, format_version {self.format_version}"}
        with matplotlib.rc_context(PLOT_STYLE), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")
            figure.savefig(buffer, format=kind, dpi=170, metadata=metadata)
        return buffer.getvalue()

    def figure(self, name: str, figure: Figure, caption: str) -> None:
        self.figures[name], self.images[name] = figure, self.rendered(figure, "png")
        figure.set_layout_engine("none")  # laying it out again is a third of a drawing's time
        image = base64.b64encode(self.images[name]).decode()
        self.parts.append(
            f'<figure class="{"wide" if figure.get_figwidth() > 6 else ""}"><img alt="{escape(name)}" '
            f'src="data:image/png;base64,{image}"><figcaption>{escape(caption)}</figcaption></figure>'
        )

    def add_warnings(self) -> None:
        for warning in self.summary["warnings"]:
            self.parts.append(f'<p class="warning">{escape(warning)}</p>')

    def add_changes(self) -> None:
        """The rules that changed or left out data. A summary of an earlier release has none."""
        if not (changes := self.summary.get("changes")):
            return
        self.heading("What was changed in the data")
        rows = (
            [c["rule"], c["count"], ", ".join(c["instruments"]), ", ".join(c["dates"])]
            for c in changes
        )
        self.table(["Rule", "Count", "First instruments", "First dates"], rows)

    def add_run_details(self) -> None:
        summary, facts = self.summary, self.summary["provenance"]
        self.add_changes()
        self.heading("This run")
        if facts["arguments"]:
            self.paragraph("symnmf " + " ".join(facts["arguments"]))
        self.paragraph(
            f"Version {facts['version']} ({facts['commit']}), {facts['ranks']} rank(s) on {facts['gpu'] or facts['cpu']}, "
            + (f"storage {summary['storage']}, " if "storage" in summary else "")
            + f"{facts['time']}."
        )
        if excluded := summary.get("excluded"):
            rows = ([entry["name"], entry["reason"]] for entry in excluded[:500])
            self.table(["Instrument", "Reason"], rows, f"{len(excluded):,} instrument(s) left out")
        options = (
            [key, value] for key, value in summary["options"].items() if value not in ("", None)
        )
        self.table(["Option", "Value"], options, "All options")

    def html(self) -> str:
        return (
            f'<!doctype html><html lang="en"><meta charset="utf-8"><meta name="format_version" content="{self.format_version}">'
            f'<meta name="viewport" content="width=device-width"><title>{escape(self.title)}</title>'
            f"<style>{STYLE}</style>\n" + "\n".join(self.parts) + "</html>\n"
        )

    def save(self) -> Path:
        """Each file appears whole, and the page last."""
        files = {f"figures/{name}.png": image for name, image in self.images.items()}
        for name, figure in self.figures.items():
            files[f"figures/{name}.pdf"] = self.rendered(figure, "pdf")
        files["report.html"] = self.html().encode()
        for name in files:
            path = self.folder / name
            if os.path.lexists(path) and not any(mark in path.read_bytes() for mark in MARKS):
                raise FileExistsError(
                    f"{path} is no part of a report, and would be replaced; move it"
                )
        (self.folder / "figures").mkdir(exist_ok=True)
        for name, content in files.items():
            partial = self.folder / f".report.{os.getpid()}.partial"
            try:
                partial.write_bytes(content)
                partial.replace(self.folder / name)
            finally:
                partial.unlink(missing_ok=True)
        return self.folder / "report.html"
