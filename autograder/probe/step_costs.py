"""The meter that counted code reports to, and what Python's built-in operations cost in steps."""

import math
import operator
from collections import deque
from collections.abc import Callable, Iterable, Iterator, MappingView, ValuesView
from contextlib import suppress
from types import FunctionType, MethodDescriptorType, ModuleType
from typing import Any

from numpy import ndarray, ufunc

TEXTS = (str, bytes, bytearray)
LETTERS_IN_A_STEP = 8  # so that numbers gaining a digit do not look like growth
SEQUENCES = (list, tuple, deque)
SIZED = (*TEXTS, *SEQUENCES, set, frozenset, dict, range, MappingView)
GROW_IN_PLACE = (list, set, dict, deque, bytearray)
NUMBERS = frozenset((int, float, bool, type(None)))
ARRAY_LIBRARIES = ("numpy", "pandas", "scipy")
STANDARD = ("builtins", "collections", "copy", "functools", "heapq", "math", "random", "statistics")

# Functions that go through all that they are given.
READERS = {
    *("sum", "min", "max", "list", "tuple", "set", "frozenset", "dict", "bytes", "bytearray"),
    *("Counter", "OrderedDict", "deque", "heapify", "nlargest", "nsmallest", "reduce", "shuffle"),
    *("copy", "deepcopy", "fsum", "prod", "mean", "fmean", "mode", "stdev", "variance"),
}
SORTERS = {"sorted", "sort", "argsort", "sort_values", "unique", "median", "most_common"}
HALVERS = {"heappush", "heappop", "heapreplace", "heappushpop", "searchsorted"}
HALVERS |= {"bisect_left", "bisect_right"}
# Methods that go through their arguments, and those that go through their owner too.
TAKERS = {"extend", "extendleft", "update", "fromkeys", "subtract", "startswith", "endswith"}
TAKERS |= {"difference_update", "issuperset"}
SCANNERS = {"count", "copy", "reverse", "union", "difference", "symmetric_difference", "issubset"}
ARRAY_LOOKUPS = {"item", "reshape", "ravel", "view", "shape", "size", "ndim", "transpose", "get"}


class OverBudget(BaseException):
    """It is no `Exception`, so that the counted code's own `except` lets it pass."""


class Meter:
    """Each method counts a step, and more for the items that the operation goes through."""

    def __init__(self, budget: int) -> None:
        self.budget = budget
        self.steps = 0

    def step(self, steps: int = 1) -> bool:
        self.steps += steps
        if self.steps > self.budget:
            raise OverBudget
        return True

    def made(self, value: Any) -> Any:
        self.step(1 if type(value) in NUMBERS else 1 + _size(value))
        return value

    def sliced(self, value: Any) -> Any:
        self.step(1 + (_size(value) if isinstance(value, (*TEXTS, *SEQUENCES)) else 0))
        return value

    def unpacked(self, value: Any) -> Any:
        return self._each(value) if isinstance(value, Iterator) else self.made(value)

    def added(self, target: Any, value: Any) -> Any:
        """For `target += value` and its like, which copy a target that cannot grow."""
        self.step(0 if isinstance(target, GROW_IN_PLACE) else _size(target))
        return self.made(value)

    def appended(self, target: Any, value: Any) -> Any:
        """For `name += value`. CPython extends a variable's string in place."""
        return self.made(value) if type(target) is str else self.added(target, value)

    def joined(self, target: Any, value: Any) -> Any:
        """For `name = name + value`, where it does the same."""
        return target + self.made(value) if type(target) is str else self.made(target + value)

    def changed(self, owner: Any, place: Any, deletes: bool) -> Any:
        """For `del owner[place]` and an assignment to a slice, which move what follows."""
        if isinstance(owner, list):
            with suppress(TypeError, IndexError, ValueError):
                part = range(len(owner))[place]
                start = part if isinstance(part, int) else part.start
                self.step(len(owner) - start if deletes or not part else len(part))
        return place

    def compare(self, name: str, left: Any, right: Any) -> Any:
        if type(left) in NUMBERS and type(right) in NUMBERS:
            self.step()
        elif _is_array(left) or _is_array(right):
            self.step(1 + max(_size(left), _size(right)))
        else:
            sizes = _size(left), _size(right)
            self.step(1 if name in ("eq", "ne") and sizes[0] != sizes[1] else 1 + min(sizes))
        return getattr(operator, name)(left, right)

    def contains(self, item: Any, within: Any) -> bool:
        if isinstance(within, Iterator):
            return item in self._each(within)
        self.step(1 + _search(within, item))
        return item in within

    def calling(self, function: Any) -> Any:
        """The function itself, or one that first counts what a built-in will go through."""
        self.step()
        if function is len or function is range:
            return function
        if isinstance(function, MethodDescriptorType):  # as in `list.index(items, x)`
            return lambda owner, *a, **k: self.calling(function.__get__(owner))(*a, **k)
        if type(function) is FunctionType and function.__module__ == "__main__":
            return function
        name, owner = getattr(function, "__name__", ""), getattr(function, "__self__", None)
        if name in ("append", "add", "get") and isinstance(owner, SIZED):
            return function
        library = str(getattr(function, "__module__", "")).lstrip("_").partition(".")[0]
        if library == "__main__" or not isinstance(name, str):
            return function
        if _is_array(owner) or library in ARRAY_LIBRARIES or isinstance(function, ufunc):
            return function if name in ARRAY_LOOKUPS else self._array_call(function, name, owner)
        if isinstance(owner, SIZED):
            return self._method(function, name, owner)
        known = name in READERS or name in SORTERS or name in HALVERS or name in TAKERS
        is_plain = isinstance(owner, ModuleType | type | None) or library == "random"
        if name.startswith("insort") or (known and is_plain) or function is any or function is all:
            return (
                self._function(function, name)
                if library in (*STANDARD, "bisect", "None")
                else function
            )
        return function

    def _function(self, function: Any, name: str) -> Callable[..., Any]:
        def call(*args: Any, **kwargs: Any) -> Any:
            if name in ("any", "all"):
                return function(*map(self._each, args), **kwargs)
            if name in HALVERS:
                self.step(_size(args[0]).bit_length() if args else 0)
            elif name == "sum" and len(args) == 2 and isinstance(args[1], SEQUENCES):
                total = args[1]
                for part in args[0]:
                    total = self.made(total + part)
                return total
            elif name == "sorted" and args:
                args = (list(self._each(args[0])), *args[1:])
                self.step(_sorting(len(args[0])))
            elif name in SORTERS:
                self.step(_sorting(sum(map(_size, args))))
            elif name.startswith("insort") or name in ("copy", "deepcopy"):
                self.step(_size(args[0]) if args else 0)
            elif len(args) == 1 or name not in ("min", "max"):
                args = tuple(map(self.unpacked, args))
            return function(*args, **kwargs)

        return call

    def _method(self, method: Any, name: str, owner: Any) -> Callable[..., Any]:
        def call(*args: Any, **kwargs: Any) -> Any:
            looks_up = name in ("issubset", "difference") and all(type(a) is set for a in args)
            if (
                (name in TAKERS or name in SCANNERS or name == "join")
                and name != "count"
                and not looks_up
            ):
                args = tuple(map(self.unpacked, args))
            self.step(_method_cost(name, owner, args))
            result = method(*args, **kwargs)
            return self.made(result) if isinstance(owner, TEXTS) else result

        return call

    def _array_call(self, function: Any, name: str, owner: Any) -> Callable[..., Any]:
        def call(*args: Any, **kwargs: Any) -> Any:
            size = sum(map(_size, (owner, *args)))
            if name in HALVERS:
                self.step(size.bit_length())
            elif not (name == "asarray" and args and isinstance(args[0], ndarray)):
                self.step(_sorting(size) if name in SORTERS else size)
                return self.made(function(*args, **kwargs))
            return function(*args, **kwargs)

        return call

    def _each(self, items: Iterable[Any]) -> Iterator[Any]:
        for item in items:
            self.step()
            yield item


def _method_cost(name: str, owner: Any, args: tuple[Any, ...]) -> int:
    if name in ("index", "find", "remove") and args:
        return len(owner) if name == "remove" and isinstance(owner, list) else _search(owner, *args)
    if name in ("pop", "insert") and isinstance(owner, list) and args:
        return len(range(len(owner))[args[0] :]) if hasattr(args[0], "__index__") else 0
    if name in SORTERS:
        return _sorting(len(owner))
    if name in ("intersection", "isdisjoint"):
        return sum(min(len(owner), len(a)) if isinstance(a, set) else _size(a) for a in args)
    if isinstance(owner, TEXTS) and name not in (*TAKERS, "join", "append", "pop"):
        return _size(owner)
    return len(owner) if name in SCANNERS and not isinstance(owner, range) else 0


def _search(within: Any, item: Any, *bounds: Any) -> int:
    """How many items a search looks at. A set, a dict or a range needs to look at none."""
    if isinstance(within, (*TEXTS, *SEQUENCES)):
        looked_at = range(len(within))
        with suppress(ValueError, TypeError):
            looked_at = looked_at[slice(*(*bounds, None, None)[:2])]
            return int(within.index(item, *bounds)) - looked_at.start + 1
        return len(looked_at)
    return _size(within) if isinstance(within, ValuesView | ndarray) else 0


def _sorting(size: int) -> int:
    return math.ceil(size * math.log2(size or 1))


def _is_array(value: object) -> bool:
    return isinstance(value, ndarray) or type(value).__name__ in ("Series", "DataFrame")


def _size(value: Any) -> int:
    if type(value) in NUMBERS:
        return 0
    if isinstance(value, TEXTS):
        return len(value) // LETTERS_IN_A_STEP
    if isinstance(value, SIZED):
        return len(value)
    return int(value.size) if _is_array(value) else 0
