"""Prints src/python/symnmf/_options.py, the types of the keywords, from the library's table of options.

`make python-options` runs it, and a test checks that the file is current.
"""

import ast
import textwrap

from harness import ROOT
from symnmf._keywords import Keyword, keywords_of

PACKAGE = ROOT / "src" / "python" / "symnmf"
HEAD = '''"""The keywords of each function, for editors and type checkers. None stands for the default.

`make python-options` writes this file from src/tasks/options/option_rows.cpp.
"""

import os
from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypeAlias, TypedDict

import pandas as pd

Path: TypeAlias = str | os.PathLike[str]
Holdings: TypeAlias = pd.Series | pd.DataFrame | Mapping[Any, Any] | Path
Period: TypeAlias = str | Sequence[Any]
Penalty: TypeAlias = float | Sequence[float | None]'''
# Keywords that take more than the text of their flag.
RICHER = {
    "benchmark": "Holdings",
    "group_by": "Holdings",
    "scenario": "Period | Sequence[Period]",
    "shock": "str | Sequence[str] | Mapping[str, float]",
    "k": "int | str",
    "date_column": "str | int",
    "ticker_column": "str | int",
    "value_column": "str | int",
    "where": "str | Sequence[str]",
}
BY_PLACEHOLDER = {
    "PATH": "Path",
    "DIR": "Path",
    "FILE.h5": "Path",
    "X": "Penalty",
    "LIST": "Measure | Sequence[Measure] | str",
}
CONFIG = Keyword("A TOML deck of options, which keywords override", [], "", str, False, "PATH")


def named_parameters() -> dict[str, set[str]]:
    """Those that each function declares itself."""
    module = ast.parse((PACKAGE / "_tasks.py").read_text())
    return {
        function.name: {p.arg for p in function.args.args + function.args.kwonlyargs}
        for function in module.body
        if isinstance(function, ast.FunctionDef)
    }


def type_of(name: str, keyword: Keyword, choices: dict[str, list[str]]) -> str:
    if keyword.choices:
        choices[alias := name.title().replace("_", "")] = keyword.choices
        return alias
    if keyword.kind is not str:
        return keyword.kind.__name__
    return RICHER.get(name) or BY_PLACEHOLDER.get(keyword.placeholder, "str")


def source() -> str:
    choices: dict[str, list[str]] = {}
    classes = []
    for command, named in named_parameters().items():
        lines = [f"class {command.title()}Options(TypedDict, total=False):"]
        for name, keyword in (keywords_of(command) | {"config": CONFIG}).items():
            if name not in named:
                default = f" The default is {keyword.default}." if keyword.default else ""
                text = "\n    ".join(textwrap.wrap(f'"""{keyword.help}.{default}"""', 96))
                lines += [f"    {name}: {type_of(name, keyword, choices)} | None", f"    {text}"]
        classes.append("\n".join(lines))
    aliases = (f"{alias}: TypeAlias = Literal{words}" for alias, words in sorted(choices.items()))
    return "\n\n\n".join(["\n".join([HEAD, *aliases]), *classes]) + "\n"


if __name__ == "__main__":
    print(source(), end="")
