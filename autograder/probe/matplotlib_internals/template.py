"""Copies an artist, and all that it owns, far faster than `copy` or `pickle` can."""

import itertools
from collections import OrderedDict
from collections.abc import Callable, Sequence
from functools import partial
from operator import call
from types import MethodType
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.cbook import CallbackRegistry
from matplotlib.transforms import TransformNode

SCALARS = (str, int, float, np.number)


class NoTemplate(Exception):
    """The artist holds something that cannot be copied faithfully."""


class Template:
    """Made from two artists that were built alike.

    What both hold is shared with each copy too, and what each has for itself is made anew. The
    `surroundings` are the objects that they were attached to, for which a copy is given others.
    Connected callbacks are left out. It keeps nothing of the two that could change.
    """

    def __init__(self, artist: Artist, twin: Artist, surroundings: Sequence[object]) -> None:
        self.classes: set[type] = set()
        self._makers: list[Callable[[], object]] = []
        self._compounds: list[tuple[int, Callable[..., object], list[int]]] = []
        self._items: list[tuple[int, Any, int]] = []
        self._attributes: list[tuple[int, int]] = []
        self._found: list[Any] = list(surroundings)
        self._places = {id(each): place for place, each in enumerate(surroundings)}
        self._visit(artist, twin)
        self._dependents = [
            (self._places[parent], place)
            for place, node in enumerate(self._found)
            if isinstance(node, TransformNode)
            for parent in list(vars(node)["_parents"])
            if self._places.get(parent, 0) >= len(surroundings)
        ]
        del self._found, self._places

    def fill(self, blank: Artist, surroundings: Sequence[object]) -> None:
        """Turns `blank`, an instance on which `__init__` has not run, into a copy."""
        parts: list[Any] = [*surroundings, *map(call, self._makers)]
        parts[len(surroundings)] = blank
        for place, make, members in self._compounds:
            parts[place] = make(*[parts[member] for member in members])
        for container, key, place in self._items:
            parts[container][key] = parts[place]
        for owner, place in self._attributes:
            parts[owner].__dict__ = parts[place]
        for parent, child in self._dependents:
            parts[parent].set_children(parts[child])

    def _visit(self, one: Any, other: Any) -> int | None:
        """The place of its copy among the parts, or None if copies may share it."""
        if id(one) in self._places:
            return self._places[id(one)]
        kind = type(one)
        if one is other and not isinstance(one, Artist | TransformNode):
            return None
        if one is other or kind is not type(other):
            raise NoTemplate(kind)
        if isinstance(one, SCALARS) and repr(one) == repr(other):
            return None
        if isinstance(one, tuple) and len(one) == len(other):
            return self._compound(one, partial(_tuple, kind), one, other)
        if kind is MethodType:
            members = [(method.__func__, method.__self__) for method in (one, other)]
            return self._compound(one, MethodType, *members)
        if kind in (dict, OrderedDict) and list(one) == list(other):
            return self._container(one, other, list(one))
        if kind is list and len(one) == len(other):
            return self._container(one, other, range(len(one)))
        if kind is set and one == other:
            return self._add(one, one.copy().copy)
        if kind is np.ndarray and one.flags.writeable and one.tobytes() == other.tobytes():
            return self._add(one, one.__copy__().__copy__)
        if kind is itertools.count and repr(one) == "count(0)":
            return self._add(one, kind)
        if _is_plain(kind):
            return self._instance(one, other)
        raise NoTemplate(kind)

    def _add(self, original: object, make: Callable[[], object]) -> int:
        place = self._places[id(original)] = len(self._found)
        self._found.append(original)
        self._makers.append(make)
        return place

    def _container(self, one: Any, other: Any, keys: Sequence[Any]) -> int:
        shared = one.copy()
        place = self._add(one, shared.copy if shared else type(one))
        for key in keys:
            if (member := self._visit(one[key], other[key])) is not None:
                shared[key] = None
                self._items.append((place, key, member))
        return place

    def _compound(
        self, original: object, make: Callable[..., object], one: Any, other: Any
    ) -> int | None:
        """For what cannot be made empty and filled in later."""
        places = list(map(self._visit, one, other))
        if all(place is None for place in places):
            return None
        if id(original) in self._places:  # a member leads back to it
            return self._places[id(original)]
        members = [
            self._add([], itertools.repeat(member).__next__) if place is None else place
            for member, place in zip(one, places, strict=True)
        ]
        self._compounds.append((place := self._add(original, object), make, members))
        return place

    def _instance(self, one: object, other: object) -> int:
        self.classes.update(type(one).__mro__[:-1])
        place = self._add(one, partial(object.__new__, type(one)))
        state, other_state = _state(one), _state(other)
        if list(state) != list(other_state):
            raise NoTemplate(type(one))
        self._attributes.append((place, self._container(state, other_state, list(state))))
        return place


def _is_plain(kind: Any) -> bool:
    return kind.__new__ is object.__new__ and kind.__module__.startswith("matplotlib.")


def _state(instance: object) -> dict[str, Any]:
    """Its attributes, without the weak references."""
    if isinstance(instance, TransformNode):
        return vars(instance) | {"_parents": {}}
    if isinstance(instance, CallbackRegistry) and instance.callbacks:
        return vars(CallbackRegistry(signals=vars(instance)["_signals"]))
    return vars(instance)


def _tuple(kind: type, *members: object) -> object:
    return tuple.__new__(kind, members)
