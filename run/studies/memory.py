"""Sets the peak memory of each storage mode beside what `plan` says of it. The stored cases write S to
the work folder: 10 GB at n = 50,000."""

from harness import PEARSON, Lab, Record, Rows, pick

BUILT = dict.fromkeys(["rows", "packed", "stream"], [20_000]) | {"gram": [100_000]}
BUILT |= dict.fromkeys(["recompute", "sparse"], [10_000, 20_000, 40_000])


def measure(lab: Lab, command: str, n: int, storage: str, ranks: int, more: str = "") -> Record:
    transform = {"gram": "signed", "sparse": "neighbours"}.get(storage, "absolute")
    stored = command == "factor"
    recipe = [] if stored else [*PEARSON, "--transform", transform]
    options = [*recipe, "--storage", storage, *more.format(lab.work).split()]
    plan = lab.plan("-n", n, *options, *["--stored"] * stored, ranks=ranks)
    run = lab.run(command, lab.work / "S.h5" if stored else f"planted:{n}", *options, ranks=ranks)
    peak = run["peak_memory_bytes"]
    sizes = {"GB": peak / 1e9, "GB a rank": peak / ranks / 1e9, "bytes / n²": peak / n**2}
    sizes["plan over the peak"] = plan["modes"][storage]["bytes"] / peak
    return (
        {"command": f"{command} {more}", "ranks": ranks}
        | pick(run, "storage", "n", "ari_vs_truth")
        | sizes
    )


def study(lab: Lab) -> Rows:
    for storage, sizes in BUILT.items():
        yield from (measure(lab, "cluster", n, storage, lab.ranks) for n in sizes)
    (lab.work / "pairs.csv").write_text("".join(f"{i},{37 * i + 1}\n" for i in range(1000)))
    for ranks in (1, lab.ranks, 2 * lab.ranks):
        yield measure(lab, "cluster", 10_000, "stream", ranks)
        # Options that look up entries of S, each where Z is most of the memory.
        for more in ("--skip-diagonal", "--unknown-pairs {}/pairs.csv", "--k cv", "--hierarchy"):
            yield measure(lab, "cluster", 40_000, "gram", ranks, f"--groups 8 {more}")
    for n in (30_000, 50_000):
        lab.call("matrix", f"planted:{n}", *PEARSON, "-o", lab.work / "S.h5")
        yield from (measure(lab, "factor", n, "rows", ranks) for ranks in (1, lab.ranks))
