"""One call of the library: arguments in, warnings and errors out."""

import json
import logging
import os
import sys
import tomllib
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from . import _inputs, _side_inputs
from ._frames import counts_from_zero, is_path
from ._keywords import flag_text, keywords_of, parameter_names, require_known
from ._native import choose_module, core, require_one_mpi, turn
from ._result import Parts, Result

NOTE, WARNING, PROGRESS = range(3)
log = logging.getLogger("symnmf")


class SymnmfWarning(UserWarning):
    """Something about the data or the fit that may make a result less than it seems."""


def read_deck(path: Any) -> dict[str, bytes]:
    try:
        deck = tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise ValueError(f"cannot read the deck {path}: {error}") from None
    return {key: flag_text(value) for key, value in deck.items()}


def parts_of(run: object) -> Parts:
    if not isinstance(run, Result):
        raise ValueError("`to` and `model` take the result of an earlier call, or its folder")
    return run._parts


class Call:
    def __init__(self, command: str, inputs: _inputs.Inputs) -> None:
        self.command, self.inputs = command, inputs
        self.heard: list[str] = []

    def prepare(self, given: Any, keywords: dict[str, Any]) -> None:
        """All that can fail before the ranks meet."""
        keywords = {name: value for name, value in keywords.items() if value is not None}
        self.deck_path = keywords.pop("config", "")
        self.deck = read_deck(self.deck_path) if self.deck_path else {}
        require_known(self.command, keywords)
        _side_inputs.require_same_rows(given, keywords.get("factors"))
        in_order = isinstance(keywords.get("truth"), list | tuple | np.ndarray | pd.Categorical)
        self.groups_in_order = keywords.pop("truth") if in_order else None
        self.options = {name: self.option(name, value) for name, value in keywords.items()}
        for name, keyword in keywords_of(self.command).items():
            if keyword.required and name not in self.options | self.deck:
                raise TypeError(f"{self.command}() needs the keyword '{name}'")
        if resource := core.resource_of_environment():
            self.options.setdefault("resource", resource.encode())
        core.spell_as_keywords(parameter_names.get() or {})
        if self.inputs.shared:  # one that failed alone would leave the others waiting
            core.check(self.command, self.options, self.deck)
        settled = {key.replace("-", "_"): text for key, text in self.deck.items()} | self.options
        self.module, self.why = choose_module(
            flag_text(settled.get("resource", "")).decode(), self.command
        )
        self.module.spell_as_keywords(parameter_names.get() or {})
        if self.command in ("factor", "nmf", "svd"):
            self.given = self.inputs.matrix(given, square=self.command == "factor")
        elif self.command == "portfolio":
            own = _inputs.Inputs(shared=False, tables=self.inputs.tables, name="the holdings")
            self.given = own.table(_side_inputs.as_table(given))
        else:
            self.given = self.inputs.series(given, settled)
            if "layout" in settled and "layout" in keywords_of(self.command):
                self.options["layout"] = settled["layout"]

    def option(self, name: str, value: Any) -> object:
        from_memory: dict[str, Callable[[Any], object]] = {
            "init": _side_inputs.start_of,
            "truth": _side_inputs.groups_of,
            "unknown_pairs": _side_inputs.pairs_of,
            "to": parts_of,
            "model": parts_of,
        }
        own = _inputs.Inputs(shared=False, tables=self.inputs.tables, name=f"the {name}")
        if name == "factors":
            return value._parts if isinstance(value, Result) else own.series(value, {})
        if self.command == "nmf" and name == "graph":
            pair = value if isinstance(value, tuple) else (value, value)
            return list(map(self.inputs.beside, pair, ("the graph of W", "the graph of H")))
        if self.command == "nmf" and name in ("init", "mask"):
            return self.inputs.beside(value, f"the {name}")
        if name in ("portfolio", "benchmark", "group_by"):
            return own.table(_side_inputs.as_table(value))
        if name in ("scenario", "shock"):
            return flag_text(_side_inputs.stresses_of(value, ":" if name == "scenario" else "="))
        is_table = isinstance(value, pd.DataFrame) or is_path(value)
        if name in ("truth", "unknown_pairs") and is_table:
            return own.table(value)
        if name in from_memory and not is_path(value):
            return from_memory[name](value)
        return flag_text(value)

    def hear(self, kind: int, text: bytes) -> None:
        message = text.decode(errors="replace")
        if kind == PROGRESS:
            print(f"symnmf: {message}", file=sys.stderr, flush=True)
        elif kind == WARNING:
            self.heard.append(message)
        else:
            log.info("%s", message)

    def settle_names(self, indices: Sequence[pd.Index | None]) -> pd.Index | None:
        """The labels of all ranks, which hold a block each or else all hold the whole."""
        held = [index for index in indices if index is not None]
        if held and all(map(counts_from_zero, held)):  # pandas' numbering is no name
            self.given, held = _inputs.unnamed(self.given), []
        index = (
            None
            if not held
            else held[0]
            if all(map(held[0].equals, held))
            else held[0].append(held[1:])
        )
        if self.groups_in_order is not None:
            names = index
            if (frame := self.inputs.lent) is not None:
                axes = [axis for axis in frame.axes[::-1] if len(axis) == len(self.groups_in_order)]
                if not axes:
                    raise ValueError("for this frame, give truth as a Series by ticker")
                names = axes[-1 if self.options.get("layout") == _inputs.ACROSS else 0]
            self.options["truth"] = _side_inputs.groups_of(pd.Series(self.groups_in_order, names))
        return index

    def run(self, comm: Any) -> Parts:
        handle = None if comm is None else comm.py2f()
        parts: Parts = self.module.run(
            self.command,
            self.given,
            self.options,
            self.inputs.tables,
            os.fsencode(self.deck_path),
            self.deck,
            handle,
            self.why,
            self.hear,
        )
        if comm is not None:  # only rank 0 has heard them
            self.heard = json.loads(parts[0]).get("warnings", [])
        return parts


def call(
    command: str, given: Any, comm: Any, keywords: dict[str, Any]
) -> tuple[Parts, pd.Index | None]:
    """The result's parts, and the instruments' own labels if they have any."""
    require_one_mpi(comm)
    with turn:
        job = Call(command, _inputs.Inputs(comm is not None and comm.size > 1, {}))
        failure = None
        try:
            job.prepare(given, keywords)
        except Exception as error:
            failure = error
        own = failure, job.inputs.index
        failures, indices = zip(*([own] if comm is None else comm.allgather(own)), strict=True)
        try:
            for failure in filter(None, failures):
                raise failure
            index = job.settle_names(indices)
            parts = job.run(comm)
            if job.inputs.lent is not None:
                index = job.inputs.labels_of(parts[1].get("/instruments", []))
            return parts, index
        finally:
            for message in job.heard:
                warnings.warn(message, SymnmfWarning, stacklevel=3)
