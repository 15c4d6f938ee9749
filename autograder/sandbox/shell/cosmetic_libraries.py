"""Stand-ins for libraries that change how code looks or how fast it runs, but not its results.

One is put in only after an import of it has failed with nothing to catch the error.
"""

import sys
from collections.abc import Callable, Iterable, Iterator, Sized
from types import ModuleType
from typing import Any, Self

PROFILER = "profile"  # the decorator of line_profiler and memory_profiler, often not imported

_made: list[ModuleType] = []


def module(name: str, /, **members: object) -> ModuleType:
    made = sys.modules[name] = ModuleType(name)
    vars(made).update(members)
    _made.append(made)
    return made


def nothing(*_args: object, **_kwargs: object) -> None:
    pass


def stand_in(name: str | None) -> bool:
    """Whether there is one for this library, which can now be imported."""
    if name in sys.modules:
        return False
    if name == "tqdm":
        bars = dict.fromkeys(("tqdm", "tqdm_notebook"), _Bar) | {"trange": _bar_over_range}
        parts = {
            p: module(f"tqdm.{p}", **bars) for p in ("auto", "autonotebook", "notebook", "std")
        }
        module("tqdm", __path__=[], **bars, **parts)
    elif name == "numba":
        module("numba", __path__=[], jit=_uncompiled, njit=_uncompiled, prange=range)
    return name in sys.modules


def library_of(value: object) -> str:
    """The library that this stands in for, if any. It has only a part of the real one's names."""
    if value is _Bar or isinstance(value, _Bar):
        return "tqdm"
    return value.__name__ if type(value) is ModuleType and value in _made else ""


class _Bar:
    write = staticmethod(print)

    def __init__(
        self,
        iterable: Iterable[Any] | None = None,
        desc: str = "",
        total: float | None = None,
        *_args: object,
        initial: float = 0,
        **_kwargs: object,
    ) -> None:
        self.iterable, self.desc, self.n = iterable, desc, initial
        self.total = len(iterable) if total is None and isinstance(iterable, Sized) else total

    def __iter__(self) -> Iterator[Any]:
        for item in () if self.iterable is None else self.iterable:
            yield item
            self.n += 1

    def __len__(self) -> int:
        return int(self.total or 0)

    def __bool__(self) -> bool:
        return self.total != 0

    def update(self, n: float = 1) -> None:
        self.n += n

    def reset(self, total: float | None = None) -> None:
        self.n, self.total = 0, self.total if total is None else total

    def __enter__(self) -> Self:
        return self

    __exit__ = close = refresh = clear = set_description = set_postfix = nothing
    set_description_str = set_postfix_str = nothing

    @staticmethod
    def pandas(*_args: object, **_kwargs: object) -> None:
        import pandas

        groups = pandas.api.typing
        for kind in (
            pandas.DataFrame,
            pandas.Series,
            groups.DataFrameGroupBy,
            groups.SeriesGroupBy,
        ):
            kind.progress_apply = kind.apply
        pandas.Series.progress_map = pandas.Series.map


def _bar_over_range(*bounds: int, **_kwargs: object) -> _Bar:
    return _Bar(range(*bounds))


def _uncompiled(function: object = None, *_args: object, **_kwargs: object) -> Callable[..., Any]:
    return function if callable(function) else _uncompiled
