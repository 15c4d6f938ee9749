"""The objects that stay in the notebook, and what a check needs to know of their classes."""

from collections.abc import Iterator
from types import BuiltinFunctionType, FunctionType, MethodType
from typing import Any

from autograder.probe.link import MAX_NAME_LENGTH, MAX_NAMES, Class
from autograder.probe.wire import Keep

ROUTINES = (FunctionType, BuiltinFunctionType, MethodType)
CONTAINERS = (list, tuple, dict, set, frozenset)


class Handles:
    """One check's. An object has one handle, however often it crosses."""

    def __init__(self) -> None:
        self._objects: list[Any] = []
        self._by_id: dict[int, int] = {}
        self._copied: list[object] = []
        self._classes: list[Class] = []
        self._typed: dict[int, int] = {}

    def __getitem__(self, handle: int) -> Any:
        return self._objects[handle]

    def __iter__(self) -> Iterator[Any]:
        return iter(self._objects)

    def keep(self, value: object) -> int:
        if id(value) not in self._by_id:
            handle = self._by_id[id(value)] = len(self._objects)
            self._objects.append(value)
            if isinstance(value, type):
                self._classes.append(_described(value, self.keep))
            elif not isinstance(value, ROUTINES):
                self._typed[handle] = self.keep(type(value))
        return self._by_id[id(value)]

    def identity(self, copied: object) -> int:
        """A number that tells whether two copies are of one object."""
        if not any(each is copied for each in self._copied):
            self._copied.append(copied)
        return next(number for number, each in enumerate(self._copied) if each is copied)

    def news(self) -> tuple[tuple[Class, ...], dict[int, int]]:
        """The classes that were met since the last time, and the class of each new handle."""
        news = tuple(self._classes), self._typed
        self._classes, self._typed = [], {}
        return news


def is_native(kind: type) -> bool:
    """Whether the check's own Python has it, so that it can be inherited from as it is."""
    is_error = issubclass(kind, BaseException) and kind.__module__ == "builtins"
    return is_error or kind is object or kind in CONTAINERS


def _described(kind: type, keep: Keep) -> Class:
    own = [each for each in kind.__mro__ if not is_native(each)]
    members = {name: member for each in reversed(own) for name, member in vars(each).items()}
    native = next(each for each in kind.__mro__ if is_native(each))
    # Other names are asked for when they are used.
    names = [
        name
        for name, member in members.items()
        if member is not None and (str(name).startswith("__") or hasattr(native, str(name)))
    ]
    return Class(
        keep(kind),
        kind.__name__[:80],
        str(kind.__module__)[:MAX_NAME_LENGTH],
        tuple(keep(parent) for parent in kind.__bases__ if not is_native(parent)),
        native.__name__,
        tuple(name[:MAX_NAME_LENGTH] for name in names[:MAX_NAMES]),
        kind.__hash__ is not None,
    )
