"""Keywords, as the library's table of options defines them."""

import difflib
import functools
import inspect
import os
import textwrap
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

import numpy as np

from ._native import core


class Keyword(NamedTuple):
    help: str
    choices: list[str]
    default: str
    kind: type
    required: bool
    placeholder: str

    def default_value(self) -> object:
        if self.required:
            return inspect.Parameter.empty
        return self.kind(self.default) if self.default or self.kind is bool else None


@functools.cache
def keywords_of(command: str) -> dict[str, Keyword]:
    kinds = (bool, int, float, str)
    return {
        name.replace("-", "_"): Keyword(help, choices, default, kinds[kind], required, placeholder)
        for name, help, choices, default, kind, required, placeholder in core.options(command)
    }


def require_known(command: str, names: Iterable[str]) -> None:
    for name in set(names) - keywords_of(command).keys():
        near = difflib.get_close_matches(name, keywords_of(command), 1)
        hint = f"did you mean '{near[0]}'?" if near else f"see help(symnmf.{command})"
        raise TypeError(f"{command}() has no keyword '{name}'; {hint}")


def flag_text(value: Any) -> bytes:
    """What would follow the flag on a command line."""
    if value is None:  # one side of a pair
        return b""
    if isinstance(value, bool | np.bool_):
        return b"true" if value else b"false"
    if isinstance(value, list | tuple):
        return b",".join(map(flag_text, value))
    if isinstance(value, float | np.floating) and float(value).is_integer():
        value = int(value)
    return os.fsencode(value if isinstance(value, bytes | os.PathLike) else str(value))


# What the estimator that is being fitted calls some keywords, for the library's messages.
parameter_names: ContextVar[dict[str, str] | None] = ContextVar("parameter_names", default=None)


@contextmanager
def keywords_named(**names: str) -> Iterator[None]:
    token = parameter_names.set(names)
    try:
        yield
    finally:
        parameter_names.reset(token)


def document(function: Callable[..., object]) -> None:
    """Adds the command's options to the function's docstring and signature."""
    command, signature = function.__name__, inspect.signature(function)
    parameters = {p.name: p for p in signature.parameters.values() if p.kind != p.VAR_KEYWORD}
    lines = [
        "comm : mpi4py communicator\n    The ranks that work together. By default, this process alone.",
        "config : path\n    A TOML deck of options, which keywords override.",
    ]
    for name, keyword in keywords_of(command).items():
        kind = ", ".join(map(repr, keyword.choices)) or keyword.kind.__name__
        lines.append(
            f"{name} : {kind}\n" + textwrap.indent(textwrap.fill(keyword.help + ".", 88), "    ")
        )
        added = inspect.Parameter(
            name, inspect.Parameter.KEYWORD_ONLY, default=keyword.default_value()
        )
        parameters.setdefault(name, added)
    function.__doc__ = f"{inspect.getdoc(function)}\n\nOther Parameters\n{'-' * 16}\n" + "\n".join(
        lines
    )
    function.__dict__["__signature__"] = signature.replace(parameters=list(parameters.values()))
