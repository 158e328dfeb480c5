"""Runs the kernel benchmarks, and prints each rate as a share of the roof measured beside it."""

import argparse
import json
import os
import subprocess
from pathlib import Path

from harness import Record, table, write_record

COLUMNS = 32
# OpenBLAS's kernels, by the processor flag that each needs. It does not always pick its best.
CORE_TYPES = {"avx512f": ["SkylakeX"], "avx2": ["Haswell", "Zen"]}


def best_rates(binary: str, pattern: str, core_type: str = "") -> tuple[dict[str, float], Record]:
    """The best of interleaved repeats, since other work on the machine only ever slows one."""
    flags = ["repetitions=9", "min_time=0.2", "enable_random_interleaving=true", "format=json"]
    output = subprocess.check_output(
        [binary, f"--benchmark_filter={pattern}", *(f"--benchmark_{flag}" for flag in flags)],
        env={**os.environ, **({"OPENBLAS_CORETYPE": core_type} if core_type else {})},
    )
    report = json.loads(output)
    rates: dict[str, float] = {}
    for run in report["benchmarks"]:
        if run["run_type"] == "iteration":
            name = run["name"].split("/")[0]
            rates[name] = max(rates.get(name, 0), run["rate"])
    return rates, report["context"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", help="symnmf_bench")
    parser.add_argument("--record", type=Path, help="also write the figures here")
    arguments = parser.parse_args()
    rates, context = best_rates(arguments.binary, ".")
    flags = Path("/proc/cpuinfo").read_text().split() if "openblas" in rates else []
    for core_type in (name for flag in CORE_TYPES if flag in flags for name in CORE_TYPES[flag]):
        other, other_context = best_rates(arguments.binary, "openblas", core_type)
        if other["openblas"] > rates["openblas"]:
            rates["openblas"], context["openblas"] = other["openblas"], other_context["openblas"]

    # S·X does 2·COLUMNS flops for each 4 bytes of S.
    roof = min(rates["fma_peak"], rates["read_bandwidth"] * COLUMNS / 2)
    roof_name = "FMA peak" if roof == rates["fma_peak"] else "read bandwidth"
    tile_roof = rates.get("fp16_peak", rates["fma_peak"])
    tile_roof_name = "cuBLAS's FP16 rate" if "fp16_peak" in rates else "FMA peak"
    rows = [
        ["FMA peak", f"{rates['fma_peak'] / 1e9:.1f} GFLOP/s", ""],
        ["Read bandwidth", f"{rates['read_bandwidth'] / 1e9:.1f} GB/s", ""],
    ]
    for key, name, limit, limit_name in [
        ("product", f"S·X, {COLUMNS} columns", roof, roof_name),
        ("team_product", "The same by the team kernel", roof, roof_name),
        ("openblas", "The same by OpenBLAS's best kernel", roof, roof_name),
        ("tile", "Building an FP16 tile", tile_roof, tile_roof_name),
        ("pass", "A recomputed pass, counting only its tiles", tile_roof, tile_roof_name),
    ]:
        if key in rates:
            rows.append(
                [
                    name,
                    f"{rates[key] / 1e9:.1f} GFLOP/s",
                    f"{rates[key] / limit:.0%} of {limit_name}",
                ]
            )
    if "openblas" in rates:
        rows.append(["S·X over OpenBLAS", "", f"{rates['product'] / rates['openblas']:.2f} times"])
    sampled = (rates["full_step"] / rates["svrg_cycle"] - 1) / 9
    rows.append(["An SVRG step at φ = 0.25", "", f"{sampled:.2f} of a full step"])
    print(f"One rank, {context['device']}, n = {context['n']}. {context.get('openblas', '')}\n")
    print(table(["Kernel", "Rate", "Ratio"], rows))
    if arguments.record:
        kept = {key: context.get(key) for key in ("date", "device", "n", "openblas", "mhz_per_cpu")}
        write_record(arguments.record, {"context": kept, "rates": rates})


if __name__ == "__main__":
    main()
