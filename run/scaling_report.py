"""Makes tables and a plot from folders of scaling records, with a projection to 64 GB200."""

import argparse
import json
import shlex
from pathlib import Path

from matplotlib.figure import Figure

from harness import DECKS, Lab, Record, table

PROJECTION = """## Projection to 64 GB200: not a measurement

From `symnmf plan -n 1000000 --ranks 64 --device gb200`, whose cost model is in docs/scaling.md. It
uses nominal rates and leaves out start-up, so read each time as a floor.

"""


def total(record: Record) -> float:
    return record["seconds"]["total"]["median"]


def efficiency(record: Record, study: list[Record]) -> str:
    if record["study"] == "size":
        return ""
    if record["study"] == "weak":
        return f"{total(min(study, key=lambda r: r['ranks'])) / total(record):.0%}"
    base = min((r for r in study if r["n"] == record["n"]), key=lambda r: r["ranks"])
    return f"{total(base) * base['ranks'] / (total(record) * record['ranks']):.0%}"


def row_of(record: Record, study: list[Record]) -> Record:
    times, split = record["seconds"]["total"], record["seconds_by_rank"]
    return {
        "n": f"{record['n']:,}",
        "Ranks": record["ranks"],
        "Storage": record["storage"],
        "k": record["k"],
        "ARI": record["ari_vs_truth"],
        "Passes": record["passes"],
        "Total s (range, runs)": "{median:.1f} ({min:.1f}–{max:.1f}, {})".format(
            record["repeats"], **times
        ),
        "Solve s": record["seconds"]["solve"]["median"],
        "Compute / comm. / I/O s": " / ".join(f"{part['mean']:.1f}" for part in split.values()),
        "Peak GB": record["peak_memory_bytes"] / 1e9,
        "Efficiency": efficiency(record, study),
    }


def projection() -> str:
    rows = []
    for deck in ("correlation", "tpdm"):
        common = ["--config", DECKS / f"{deck}.toml", "--ranks", 64, "--device", "gb200"]
        for mode, cost in Lab(Path()).plan("-n", 1000000, *common)["modes"].items():
            if cost["fits"] and mode != "stream":
                figures = {
                    "GB a GPU": cost["bytes_per_rank"] / 1e9,
                    "Projected seconds": f"{cost['seconds']:.2g}",
                }
                rows.append({"Deck": deck, "Storage": mode} | figures)
    return PROJECTION + table(rows)


def plot(studies: dict[str, list[Record]], path: Path) -> None:
    curves = {name: study for name, study in studies.items() if len(study) > 1}
    figure = Figure(figsize=(3.6 * max(len(curves), 1), 3), layout="constrained")
    for place, (name, study) in enumerate(curves.items(), 1):
        axes = figure.add_subplot(1, len(curves), place)
        along = "n" if study[0]["study"] == "size" else "ranks"
        x = [r[along] for r in study]
        for phase in ("total", "solve"):
            times = [r["seconds"][phase] for r in study]
            bars = [
                [t["median"] - t["min"] for t in times],
                [t["max"] - t["median"] for t in times],
            ]
            axes.errorbar(x, [t["median"] for t in times], bars, marker="o", capsize=3, label=phase)
        axes.set(xscale="log", yscale="log", xlabel=along, ylabel="seconds", title=name)
        axes.set_xticks(x, [f"{value:,}" for value in x])
        axes.set_xticks([], minor=True)
        axes.legend(frameon=False)
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds the records of scaling.py, at any depth")
    folder = parser.parse_args().folder
    studies: dict[str, list[Record]] = {}
    for path in sorted(folder.rglob("*-n*-p*.json")):
        record = json.loads(path.read_text())
        studies.setdefault(f"{path.parent.name} ({record['study']})", []).append(record)
    if not studies:
        parser.error(f"{folder} holds no scaling records")
    sections = [
        "# Scaling\n\n`run/scaling_report.py` makes this page from the records beside it.\n\n![Times](scaling.png)"
    ]
    for name, study in studies.items():
        study.sort(key=lambda r: (r["n"], r["ranks"]))
        facts = study[0]["provenance"]
        command = shlex.join(["symnmf", "cluster", "planted:N", *facts["arguments"][2:]])
        sections.append(
            f"## {name}\n\n`{command}` on {facts['gpu'] or facts['cpu'] + ', ' + facts['simd']}.\n\n{table([row_of(record, study) for record in study])}"
        )
    text = "\n\n".join([*sections, projection()]) + "\n"
    (folder / "README.md").write_text(text)
    plot(studies, folder / "scaling.png")
    print(text)


if __name__ == "__main__":
    main()
