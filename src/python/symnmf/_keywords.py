"""Keywords, as the library's table of options defines them."""

import difflib
import functools
import inspect
import os
import re
import textwrap
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from ._native import core


class Keyword(NamedTuple):
    help: str
    choices: list[str]
    default: str
    kind: type
    required: bool

    def default_value(self) -> object:
        if self.required:
            return inspect.Parameter.empty
        return self.kind(self.default) if self.default or self.kind is bool else None


@functools.cache
def keywords_of(command: str) -> dict[str, Keyword]:
    kinds = (bool, int, float, str)
    return {
        name.replace("-", "_"): Keyword(help, choices, default, kinds[kind], required)
        for name, help, choices, default, kind, required in core.options(command)
    }


def require_known(command: str, names: Iterable[str]) -> None:
    for name in set(names) - keywords_of(command).keys():
        near = difflib.get_close_matches(name, keywords_of(command), 1)
        hint = f"did you mean '{near[0]}'?" if near else f"see help(symnmf.{command})"
        raise TypeError(f"{command}() has no keyword '{name}'; {hint}")


def flag_text(value: Any) -> bytes:
    """What would follow the flag on a command line."""
    if isinstance(value, bool | np.bool_):
        return b"true" if value else b"false"
    if isinstance(value, list | tuple):
        return b",".join(map(flag_text, value))
    if isinstance(value, float | np.floating) and float(value).is_integer():
        value = int(value)
    return os.fsencode(value if isinstance(value, bytes | os.PathLike) else str(value))


@functools.cache
def choices_of_all() -> dict[str, set[str]]:
    """By keyword, over all commands."""
    choices: dict[str, set[str]] = {"k": {"cv", "auto", "finest"}, "config": set()}
    for command in core.commands():
        for name, keyword in keywords_of(command).items():
            choices.setdefault(name, set()).update(keyword.choices)
    return choices


def in_keywords(message: str) -> str:
    """The library's message, with its flags spelt as keywords and its commands as functions."""

    def respell(flag: re.Match[str]) -> str:
        name, word = (flag[1] or "output").replace("-", "_"), flag[3] or ""
        if (choices := choices_of_all().get(name)) is None:
            return flag[0]
        if word in choices or "=" in word or (name == "encoding" and re.search(r"\d|gbk", word)):
            return f'{name}="{word}"'
        return f"{name}={word}" if word[:1].isdigit() else f"`{name}`{flag[2] or ''}"

    message = re.sub(r"`symnmf (?!report)(\w+)`", r"`symnmf.\1`", message)
    return re.sub(r"(?<![\w/-])(?:--([a-z][\w-]*)|-o\b)( ([\w=-]+))?", respell, message)


@contextmanager
def errors_in_keywords() -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(in_keywords(str(error))) from None


@contextmanager
def errors_in_parameters() -> Iterator[None]:
    """For an estimator, which has scikit-learn's names for some keywords."""
    names = {"k": "n_components", "restarts": "n_init", "seed": "random_state"}
    try:
        yield
    except ValueError as error:
        message = str(error)
        for keyword, name in names.items():
            message = re.sub(rf"(?<=`){keyword}(?=`)|\b{keyword}(?==)", name, message)
        raise ValueError(message) from None


def document(function: Callable[..., object]) -> None:
    """Adds the command's options to the function's docstring and signature."""
    command, signature = function.__name__, inspect.signature(function)
    parameters = {p.name: p for p in signature.parameters.values() if p.kind != p.VAR_KEYWORD}
    lines = [
        "comm : mpi4py communicator\n    The ranks that work together. By default, this process alone",
        "config : path\n    A TOML deck of options, which keywords override",
    ]
    for name, keyword in keywords_of(command).items():
        kind = ", ".join(map(repr, keyword.choices)) or keyword.kind.__name__
        lines.append(
            f"{name} : {kind}\n"
            + textwrap.indent(textwrap.fill(in_keywords(keyword.help), 88), "    ")
        )
        added = inspect.Parameter(
            name, inspect.Parameter.KEYWORD_ONLY, default=keyword.default_value()
        )
        parameters.setdefault(name, added)
    function.__doc__ = f"{inspect.getdoc(function)}\n\nOther Parameters\n{'-' * 16}\n" + "\n".join(
        lines
    )
    function.__dict__["__signature__"] = signature.replace(parameters=list(parameters.values()))
