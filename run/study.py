"""Runs one of the studies in studies/, and prints its tables. It fails if one of its checks does.

study.py NAME --help
"""

import argparse
import importlib
import inspect
import itertools
import pkgutil
import sys
import tempfile
import typing
import warnings
from pathlib import Path

import studies
from harness import Lab, hardware, table, write_record


def declare(parser: argparse.ArgumentParser, parameter: inspect.Parameter) -> None:
    """A parameter without a default is positional, and a sequence takes several values."""
    kind = (typing.get_args(parameter.annotation) or [parameter.annotation])[0]
    if parameter.default is parameter.empty:
        parser.add_argument(parameter.name, type=kind)
        return
    several = "+" if isinstance(parameter.default, tuple) else None
    flag, default = "--" + parameter.name.replace("_", "-"), parameter.default
    parser.add_argument(flag, type=kind, nargs=several, default=default, help=f"default: {default}")


def main() -> int:
    first = argparse.ArgumentParser(description=__doc__)
    first.add_argument(
        "name", choices=[found.name for found in pkgutil.iter_modules(studies.__path__)]
    )
    name = first.parse_args(sys.argv[1:2]).name
    module = importlib.import_module(f"studies.{name}")
    parser = argparse.ArgumentParser(f"study.py {name}", description=module.__doc__)
    for parameter in list(inspect.signature(module.study).parameters.values())[1:]:
        declare(parser, parameter)
    parser.add_argument("--ranks", type=int, default=2)
    parser.add_argument(
        "--work", type=Path, help="a folder that all ranks see; by default a temporary one"
    )
    parser.add_argument("--record", type=Path, help="also write the figures here")
    options = vars(parser.parse_args(sys.argv[2:]))
    ranks, work, record = (options.pop(key) for key in ("ranks", "work", "record"))
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as temporary:
        lab = Lab(work or Path(temporary), ranks)
        lab.work.mkdir(parents=True, exist_ok=True)
        rows = []
        for _, alike in itertools.groupby(
            module.study(lab, **options), lambda row: next(iter(row))
        ):
            rows += (some := list(alike))
            print(table(some), "\n", flush=True)
        if not lab.provenance:
            lab.run("cluster", "planted:100")
        provenance = lab.provenance
    print(hardware(provenance))
    if record:
        write_record(record, {"study": name, "rows": rows, "provenance": provenance})
    return int(any(row.get("verdict") == "FAIL" for row in rows))


if __name__ == "__main__":
    sys.exit(main())
