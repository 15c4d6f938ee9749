"""Lists, dicts, sets, arrays, tables and open files that a check and a notebook both hold.

Each side has a copy under one number, and sends it again when it has changed. So a change shows on
both sides, and an object that crosses twice is the same object.
"""

import io
import sys
import zlib
from collections import OrderedDict
from collections.abc import Callable, Iterable
from contextlib import suppress
from copy import copy
from itertools import chain, count
from typing import Any

from numpy import asarray, ndarray

from autograder.probe.files import Folder, file_state, overwrite_file
from autograder.probe.wire import (
    FOLDER,
    MAX_ITEMS,
    Contents,
    Keep,
    Packed,
    Restore,
    is_array_or_table,
    pack,
    unpack,
)

CONTAINERS = (OrderedDict, dict, list, set)


class Unfit(Exception):
    """The change is none that can be made to this side's copy."""


class Shared:
    """One side's table. The check counts down from -1, and the notebook up from 1."""

    def __init__(
        self,
        step: int,
        keep: Keep,
        restore: Restore,
        adopt: Callable[[int, Any], object] = lambda _, items: items,
    ) -> None:
        self.adopt = adopt
        self.folder: Folder | None = None
        self.is_notebook = step > 0
        self.met_again = False  # something that was already in the table has been packed
        self.came_again = False  # or has arrived, so a value may hold one object many times
        self._keep, self._restore = keep, restore
        self._originals: dict[int, tuple[Any, Any]] = {}  # of this side's own, once changed
        self._numbers = count(step, step)
        self._objects: dict[int, Any] = {}
        self._by_id: dict[int, int] = {}
        self._states: dict[int, tuple[object, list[Any]]] = {}

    def number(self, value: object) -> int:
        if id(value) in self._by_id:
            self.met_again |= self._by_id[id(value)] in self._states
        else:
            self.arrive(next(self._numbers), value)
        return self._by_id[id(value)]

    def arrive(self, number: int, value: object) -> Any:
        """This side's object of that number, which `value` becomes if there is none."""
        if number in self._objects:
            self.came_again = True
        else:
            self._objects[number], self._by_id[id(value)] = value, number
        return self._objects[number]

    def settle(self) -> None:
        """Notes how each new object stands, now that both sides agree on it."""
        for number in self._objects.keys() - self._states.keys():
            self._states[number] = self._state(self._objects[number])

    def changes(self) -> Packed | None:
        changed = []
        for number, (digest, items) in sorted(self._states.items()):
            value = self._objects[number]
            now = self._state(value)
            if now[0] != digest or list(map(id, now[1])) != list(map(id, items)):
                self._states[number] = now
                changed.append((number, Contents(contents(value))))
        return pack(tuple(changed), self._keep, use_up=False, shared=self) if changed else None

    def apply(self, changes: Packed) -> list[Any]:
        """Gives the objects that it changed."""
        changed = []
        for number, new in unpack(changes, self._restore, self):
            if number in self._objects:
                old = self._objects[number]
                is_own = (number > 0) == self.is_notebook and not isinstance(old, io.IOBase)
                if is_own and id(old) not in self._originals:
                    self._originals[id(old)] = old, copy(contents(old))
                overwrite(old, new)
                self._states.pop(number, None)
                changed.append(old)
        return changed

    @property
    def has_changed(self) -> bool:
        return bool(self._originals)

    def undo(self) -> None:
        """Puts back what the other side changed of this side's own, such as a module's constant."""
        while self._originals:
            with suppress(Unfit):
                overwrite(*self._originals.popitem()[1])

    def release_unused(self) -> tuple[int, ...]:
        """Forgets what only this table holds, as most arguments and results once a call is over."""
        self._objects[0] = object()
        alone = sys.getrefcount(self._objects[0])
        del self._objects[0]
        released: list[int] = []
        while unused := [n for n in self._objects if sys.getrefcount(self._objects[n]) <= alone]:
            self.release(unused)
            released += unused
        return tuple(released)

    def release(self, numbers: Iterable[int]) -> None:
        for number in numbers:
            self._by_id.pop(id(self._objects.pop(number, None)), None)
            self._states.pop(number, None)

    def without_folder(self, text: str) -> str:
        return text.replace(str(self.folder.path), FOLDER) if self.folder else text

    def with_folder(self, text: str) -> str:
        return text.replace(FOLDER, str(self.folder.path)) if self.folder else text

    def _state(self, value: Any) -> tuple[object, list[Any]]:
        """What is compared by value, and the items that are compared by identity."""
        if base := container_of(value):
            is_dict = issubclass(base, dict)
            return None, list(chain(*base.items(value)) if is_dict else base.__iter__(value))
        if isinstance(value, io.IOBase):
            return file_state(value), []
        if isinstance(value, ndarray) and not value.dtype.hasobject:
            is_flat = value.flags.c_contiguous and value.dtype.kind not in "mM"
            return (
                value.dtype,
                value.shape,
                zlib.crc32(value.data if is_flat else value.tobytes()),
            ), []
        return pack(value, self._keep, use_up=False), []


def is_too_large(*values: object) -> bool:
    """Whether going through them meets more items than two messages hold, repeats included."""
    waiting: list[Any] = list(values)
    left = 2 * MAX_ITEMS
    while waiting and left >= 0:
        value, before = waiting.pop(), len(waiting)
        kind = type(value)
        if issubclass(kind, dict):
            waiting += dict.values(value)
        elif issubclass(kind, list | tuple):
            waiting += (list if issubclass(kind, list) else tuple).__iter__(value)
        elif is_array_or_table(value) and not hasattr(kind, "dtype"):
            waiting += (column for _, column in value.items())
        elif is_array_or_table(value) and value.dtype == object:
            waiting += list(asarray(value).flat)
        left -= len(waiting) - before
    return left < 0


def container_of(value: object) -> Any:
    return next((base for base in CONTAINERS if issubclass(type(value), base)), None)


def contents(value: Any) -> Any:
    """A container's items in a plain one, without running any method of a subclass."""
    if not (base := container_of(value)):
        return value
    return dict(base.items(value)) if issubclass(base, dict) else base(base.__iter__(value))


def overwrite(old: Any, new: Any) -> None:
    """Makes `old` hold what `new` does."""
    try:
        if base := container_of(old):
            _refill(old, base, new)
        elif isinstance(old, io.IOBase):
            overwrite_file(old, new)
        elif isinstance(old, ndarray):
            if old.shape != new.shape:
                old.shape = new.shape
            old[...] = new
        elif isinstance(old, type(new)):
            old._update_inplace(new)  # as pandas' own `inplace=True` does
            if old.ndim == 1:
                old.name = new.name
        else:
            raise TypeError("of another kind")
    except Exception as error:
        raise Unfit(str(error)) from error


def _refill(old: Any, base: Any, new: Any) -> None:
    base.clear(old)
    if issubclass(base, dict):
        for key, item in new.items():
            base.__setitem__(old, key, item)
    else:
        (list.extend if base is list else set.update)(old, new)
