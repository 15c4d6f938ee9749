"""Tells functions that leave no trace in the notebook, which a check can call without a fork."""

import dis
from collections.abc import Iterator
from types import BuiltinFunctionType, CodeType, FunctionType, ModuleType
from typing import Any

from numpy import number, ufunc

WRITES = {
    dis.opmap[name] for name in ("STORE_GLOBAL", "DELETE_GLOBAL", "STORE_ATTR", "DELETE_ATTR")
}
BACK_DOORS = {
    "globals",
    "vars",
    "setattr",
    "delattr",
    "exec",
    "eval",
    "__dict__",
    "__import__",
    "get_ipython",
    "open",
    "exit",
    "quit",
    "set_printoptions",
}
LIBRARIES = ("math", "numpy", "scipy", "pandas", "matplotlib", "sklearn")
STATELESS = (type(None), bool, int, float, complex, str, bytes, number, ufunc)


def leaves_no_trace(value: Any, namespace: Any, seen: frozenset[int] = frozenset()) -> bool:
    """True only if all that it can reach by name is a constant, a library, or such a function."""
    if isinstance(value, STATELESS) or id(value) in seen:
        return True
    if isinstance(value, ModuleType):
        return _is_library(value.__name__)
    if not isinstance(value, FunctionType) or value.__globals__ is not namespace:
        is_routine = isinstance(value, FunctionType | BuiltinFunctionType | type) or (
            type(value).__name__ == "_ArrayFunctionDispatcher"
        )
        return is_routine and _is_library(value.__module__ or "")
    codes = list(_with_inner(value.__code__))
    names = {name for code in codes for name in code.co_names}
    if value.__closure__ or vars(value) or names & BACK_DOORS:
        return False
    if not all(map(_is_library, _imports(codes))):
        return False
    if any(WRITES.intersection(code.co_code[::2]) for code in codes):
        return False
    reached = [namespace[name] for name in names if name in namespace]
    reached += [*(value.__defaults__ or ()), *(value.__kwdefaults__ or {}).values()]
    return all(leaves_no_trace(each, namespace, seen | {id(value)}) for each in reached)


def _is_library(module: str) -> bool:
    return module.partition(".")[0] in LIBRARIES


def _imports(codes: list[CodeType]) -> Iterator[str]:
    for code in codes:
        if dis.opmap["IMPORT_NAME"] in code.co_code[::2]:
            steps = dis.get_instructions(code)
            yield from (step.argval for step in steps if step.opname == "IMPORT_NAME")


def _with_inner(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _with_inner(constant)
