"""Tells functions that leave no trace in the notebook, which a check can call without a fork."""

import dis
import gc
import os
import sys
from collections.abc import Iterable, Iterator
from functools import lru_cache
from types import BuiltinFunctionType, CodeType, FunctionType, ModuleType
from typing import Any

from numpy import number, ufunc

from autograder.probe.lent import is_stand_in
from autograder.probe.put_back import can_be_put_back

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
    # These change a library for good.
    *("set_printoptions", "set_bit_generator", "set_default_printstyle", "set_fill_value"),
    *("colormaps", "color_sequences", "fontManager", "register", "registry", "switch_backend"),
    "rcParams",  # whose lists can be changed in place
    *("rcParamsDefault", "rcParamsOrig", "library", "ion", "ioff", "set_loglevel", "xkcd"),
    *("seterr", "set_global_backend", "register_backend", "use_solver"),
    # These change more of an array or a generator than is put back.
    *("base", "resize", "setflags", "flags", "spawn", "seed_seq", "__setstate__", "__setattr__"),
}
LIBRARIES = ("math", "numpy", "scipy")
# While a drawing is recorded, open figures and rcParams are set aside.
DRAWING_LIBRARIES = (*LIBRARIES, "matplotlib")
WORKERS = {"concurrent", "multiprocessing", "threading", "queue", "_queue", "asyncio", "subprocess"}
MAX_REACHED = 200_000
STATELESS = (type(None), bool, int, float, complex, str, bytes, number, ufunc)


def leaves_no_trace(
    value: Any,
    namespace: Any,
    seen: frozenset[int] = frozenset(),
    *,
    drawing: bool = False,
    to_put_back: list[Any] | None = None,
) -> bool:
    """True only if all that it can reach by name is a constant, a library, or such a function.

    Given `to_put_back`, it may also reach small arrays and generators, which are added to that.
    """

    def is_library(module: str) -> bool:
        return module.partition(".")[0] in (DRAWING_LIBRARIES if drawing else LIBRARIES)

    if isinstance(value, STATELESS) or id(value) in seen:
        return True
    if is_stand_in(value) or _is_distribution(value):
        return True
    if isinstance(value, ModuleType):
        return is_library(value.__name__)
    if to_put_back is not None and can_be_put_back(value):
        to_put_back.append(value)
        return True
    if not isinstance(value, FunctionType) or value.__globals__ is not namespace:
        is_routine = isinstance(value, FunctionType | BuiltinFunctionType | type) or (
            type(value).__name__ == "_ArrayFunctionDispatcher"
        )
        return (
            is_routine and is_library(value.__module__ or "") and value.__name__ not in BACK_DOORS
        )
    names = _harmless_names(value.__code__, DRAWING_LIBRARIES if drawing else LIBRARIES)
    if names is None or value.__closure__ or vars(value):
        return False
    reached = [namespace[name] for name in names if name in namespace]
    reached += [*(value.__defaults__ or ()), *(value.__kwdefaults__ or {}).values()]
    seen |= {id(value)}
    return all(
        leaves_no_trace(each, namespace, seen, drawing=drawing, to_put_back=to_put_back)
        for each in reached
    )


@lru_cache(maxsize=256)
def _harmless_names(code: CodeType, libraries: tuple[str, ...]) -> frozenset[str] | None:
    """The names that it uses, or None if the code itself may leave a trace."""
    codes = list(_with_inner(code))
    names = frozenset(name for each in codes for name in each.co_names)
    if names & BACK_DOORS or any(WRITES.intersection(each.co_code[::2]) for each in codes):
        return None
    return names if all(m.partition(".")[0] in libraries for m in _imports(codes)) else None


def _is_distribution(value: object) -> bool:
    """One of `scipy.stats`' own, such as `norm`. They draw from numpy's shared generator."""
    name = type(value).__name__
    stats = getattr(sys.modules.get("scipy.stats"), "__dict__", {})
    return name.endswith("_gen") and stats.get(name.removesuffix("_gen")) is value


def reaches_workers(roots: Iterable[object]) -> bool:
    """Whether code can get from these to something that a thread or a process serves."""
    waiting, seen = list(roots), set[int]()
    while waiting and len(seen) < MAX_REACHED:
        value = waiting.pop()
        if id(value) in seen:
            continue
        seen.add(id(value))
        if any(str(kind.__module__).partition(".")[0] in WORKERS for kind in type(value).__mro__):
            return True
        if isinstance(value, ModuleType):
            waiting += vars(value).values() if _is_students(vars(value)) else ()
        elif isinstance(value, FunctionType):
            waiting += [value.__closure__, value.__defaults__, value.__kwdefaults__]
            if _is_students(value.__globals__):
                waiting += map(value.__globals__.get, names_in(value))
        elif not isinstance(value, type) or _is_students(_names_around(value)):
            waiting += gc.get_referents(value)
    return False


def names_in(function: FunctionType) -> set[str]:
    """The globals and attributes that it names, also in the functions that it defines."""
    return {name for code in _with_inner(function.__code__) for name in code.co_names}


def _names_around(kind: type) -> dict[str, Any]:
    return getattr(sys.modules.get(kind.__module__), "__dict__", {})


def _is_students(names: dict[str, Any]) -> bool:
    """Whether a module with these names is the notebook, or a file in its folder."""
    folder = os.environ.get("HOME", os.devnull)
    return names.get("__name__") == "__main__" or str(names.get("__file__")).startswith(folder)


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
