"""Gives a notebook's code, for one call, the surroundings that the check has set up for itself."""

import builtins
import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, chdir, contextmanager
from importlib import import_module
from pathlib import Path
from types import FunctionType
from typing import Any
from unittest.mock import patch

ENVIRONMENT = "os.environ"  # in a patch, where others have the name of a module


@contextmanager
def surrounded(patches: Iterable[tuple[str, str, Any]], folder: Path | None) -> Iterator[None]:
    with ExitStack() as undo:
        if folder:
            undo.enter_context(chdir(folder))
        for place, name, value in patches:
            if place == ENVIRONMENT:
                undo.enter_context(patch.dict(os.environ, {name: value or ""}))
                if value is None:
                    del os.environ[name]
                continue
            undo.enter_context(patch.object(import_module(place), name, value, create=True))
            if (place, name) == ("sys", "stdin"):  # a kernel's `input` does not read it
                undo.enter_context(patch.object(builtins, "input", _input))
        yield


def _input(prompt: object = "") -> str:
    print(prompt, end="")
    if not (line := sys.stdin.readline()):
        raise EOFError("EOF when reading a line")
    return line.removesuffix("\n")


def homes(namespace: Mapping[str, Any]) -> list[Any]:
    """Each dict in which the notebook's code looks names up. A snapshot's classes have another."""
    found = {id(namespace): namespace}
    for value in list(namespace.values()):
        for member in vars(value).values() if isinstance(value, type) else (value,):
            if isinstance(member, FunctionType) and member.__module__ == "__main__":
                names = member.__globals__
                if names.get("__name__") == "__main__":
                    found[id(names)] = names
    return list(found.values())
