"""What a check can have done to a notebook's objects, besides calling them."""

import ast
import builtins
import copy
import inspect
import linecache
import math
import operator
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

ARITHMETIC = (
    *("add", "sub", "mul", "matmul", "truediv", "floordiv", "mod", "pow"),
    *("lshift", "rshift", "and", "or", "xor"),
)
COMPARISONS = ("eq", "ne", "lt", "le", "gt", "ge")
OF_OPERATOR = (
    *ARITHMETIC,
    *(f"i{name}" for name in ARITHMETIC),
    *COMPARISONS,
    *("neg", "pos", "invert", "index", "contains", "getitem", "setitem", "delitem"),
)
OF_BUILTINS = (
    *("len", "iter", "reversed", "bool", "hash", "str", "repr", "format", "bytes", "dir"),
    *("int", "float", "complex", "abs", "round", "divmod", "pow"),
    *("isinstance", "issubclass", "setattr", "delattr"),
)


def _take(iterator: Iterator[Any], count: int) -> tuple[Any, ...]:
    return tuple(islice(iterator, count))


def _exit(manager: Any, error: BaseException | None) -> Any:
    return type(manager).__exit__(manager, None if error is None else type(error), error, None)


def _source(value: Any) -> tuple[str, int]:
    """`inspect` looks for a class in its module's file, which a notebook does not have."""
    if isinstance(value, type) and value.__module__ == "__main__":
        members = [inspect.unwrap(getattr(m, "fget", m)) for m in vars(value).values()]
        files = [m.__code__.co_filename for m in members if inspect.isfunction(m)]
        cells = [name for name in linecache.cache if not Path(name).exists()]
        for file in (*files, *reversed(cells)):
            lines = linecache.getlines(file)
            if f"class {value.__name__}" not in "".join(lines):
                continue
            for node in reversed(list(ast.walk(ast.parse("".join(lines))))):
                if isinstance(node, ast.ClassDef) and node.name == value.__name__:
                    first = min([node.lineno, *(each.lineno for each in node.decorator_list)])
                    return "".join(lines[first - 1 : node.end_lineno]), first
    lines, first = inspect.getsourcelines(value)
    return "".join(lines), first


def _signature(function: Any) -> tuple[Any, ...]:
    """Each parameter's name, kind, default and annotation, and then the result's annotation."""

    def given(value: Any) -> tuple[Any, ...]:
        if isinstance(value, type) and value.__module__ == "builtins":
            return "type", value.__name__
        return () if value is inspect.Parameter.empty else ("value", value)

    signature = inspect.signature(function)
    parameters = tuple(
        (each.name, int(each.kind), given(each.default), given(each.annotation))
        for each in signature.parameters.values()
    )
    return parameters, given(signature.return_annotation)


OPERATIONS: dict[str, Callable[..., Any]] = {
    **{name: getattr(operator, f"__{name}__") for name in OF_OPERATOR},
    **{name: getattr(builtins, name) for name in OF_BUILTINS},
    **{name: getattr(math, name) for name in ("floor", "ceil", "trunc")},
    "missing": operator.getitem,
    "next": next,
    "take": _take,
    "enter": lambda manager: type(manager).__enter__(manager),
    "exit": _exit,
    "copy": copy.copy,
    "deepcopy": copy.deepcopy,
    "source": _source,
    "signature": _signature,
}
