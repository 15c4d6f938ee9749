"""One check's stand-ins for the notebook's objects, and its own functions that it has passed."""

from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Any

from autograder.checks.observed import Observation, Opaque
from autograder.checks.remote import Ref, function_class, instance, is_remote, ref, remote_class
from autograder.checks.student_errors import CannotCross
from autograder.probe.link import Effects

if TYPE_CHECKING:
    from autograder.checks.nb_fixture import Conversation

MAX_CLASSES = 2000
_function_class = cache(function_class)
ROUTINES = ("function", "method", "builtin_function_or_method")


class StandIns:
    def __init__(self, conversation: "Conversation") -> None:
        self.callbacks: list[Callable[..., object]] = []
        self.passed: list[int] = []  # the handles that were packed since this was cleared
        self.source = Observation("an argument")  # of those that are made next
        self.has_objects = False
        self._conversation = conversation
        self._made: dict[int, Any] = {}
        self._classes: dict[int, type] = {}
        self._typed: dict[int, int] = {}

    def learn(self, effects: Effects) -> None:
        for described in effects.classes:
            if len(self._classes) > MAX_CLASSES:
                raise ValueError("too many classes")
            parents = [self._classes[handle] for handle in described.parents]
            state = Ref(self._conversation, described.handle, described.name)
            self._classes[described.handle] = remote_class(described, parents, state)
        self._typed |= effects.typed

    def restore(self, handle: int, type_name: str, _is_callable: bool) -> Any:
        if handle in self._classes:
            self.has_objects = True
            return self._classes[handle]
        if handle in self._made or handle in self._typed:
            return self.adopt(handle, ())
        kind = _function_class(type_name if type_name in ROUTINES else "function")
        return self._made.setdefault(handle, instance(kind, self._ref(handle)))

    def adopt(self, handle: int, items: Any) -> Any:
        if handle not in self._made:
            self.has_objects = True
            kind = self._classes[self._typed[handle]]
            self._made[handle] = instance(kind, self._ref(handle), items)
        return self._made[handle]

    def to_show(self, handle: int, type_name: str, is_callable: bool) -> Any:
        return self.restore(handle, type_name, is_callable) if handle >= 0 else Opaque(type_name)

    def keep(self, value: object) -> int:
        if is_remote(value):
            if "_ref_" not in getattr(value, "__dict__", ()):
                raise CannotCross("`nb` itself cannot be passed to the notebook")
            self.passed.append(ref(value).handle)
            return ref(value).handle
        if not callable(value):
            raise CannotCross(
                f"A {type(value).__name__} cannot be passed to the notebook. Pass plain data, a "
                "function, a path, an open file, or an object that the notebook made."
            )
        if not any(each is value for each in self.callbacks):
            self.callbacks.append(value)
        return -1 - next(at for at, each in enumerate(self.callbacks) if each is value)

    def _ref(self, handle: int) -> Ref:
        source = self.source
        name = source.name if source.args is None else f"{source.name}(...)"
        return Ref(self._conversation, handle, name, source)
