"""Stand-ins for libraries that change how code looks or how fast it runs, but not its results.

One is put in only after an import of it has failed with nothing to catch the error.
"""

import sys
from collections.abc import Callable, Iterable, Iterator
from types import ModuleType
from typing import Any, Self


def module(name: str, /, **members: object) -> ModuleType:
    made = sys.modules[name] = ModuleType(name)
    vars(made).update(members)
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


class _Bar:
    write = staticmethod(print)

    def __init__(self, iterable: Iterable[Any] = (), *_args: object, **_kwargs: object) -> None:
        self.iterable = iterable

    def __iter__(self) -> Iterator[Any]:
        return iter(self.iterable)

    def __enter__(self) -> Self:
        return self

    __exit__ = update = close = refresh = reset = set_description = set_postfix = nothing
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
