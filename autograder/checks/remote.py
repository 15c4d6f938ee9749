"""Objects and classes that stand for a notebook's own, and pass on what a check does to them."""

import builtins
import dataclasses
import inspect
import sys
from abc import ABCMeta
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from types import FunctionType, GeneratorType, MethodType, ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np

from autograder.checks.observed import Observation, Opaque
from autograder.checks.student_errors import StudentError, error_bases
from autograder.probe.handles import CONTAINERS
from autograder.probe.link import Class
from autograder.probe.operations import ARITHMETIC, COMPARISONS
from autograder.probe.wire import MAX_ITEMS, Handle

if TYPE_CHECKING:
    from autograder.checks.nb_fixture import Conversation
    from autograder.checks.plots import Plot

# These probe any object for attributes, which is nothing that the check asked.
PROBING = {"autograder", "_pytest", "pluggy", "numpy", "pandas", "scipy", "matplotlib", "asyncio"}
PROBING |= {"abc", "collections", "copy", "functools", "pprint", "reprlib", "traceback", "typing"}
PASSED_ON = (
    *("len", "iter", "next", "reversed", "contains", "getitem", "setitem", "delitem", "missing"),
    *("bool", "hash", "str", "repr", "format", "bytes", "int", "float", "complex", "index"),
    *("neg", "pos", "abs", "invert", "round", "floor", "ceil", "trunc", "divmod", "enter"),
    *ARITHMETIC,
    *(f"i{name}" for name in ARITHMETIC),
)
# The other names of this form are Python's own way into the stand-in.
READABLE = {
    f"__{name}__"
    for name in (
        *("name", "qualname", "doc", "module", "dict", "slots", "annotations", "init", "call"),
        *("defaults", "kwdefaults", "code", "func", "self", "exit", "members", "match_args"),
        *("dataclass_fields", "dataclass_params", "abstractmethods", "version"),
        *PASSED_ON,
        *COMPARISONS,
        *(f"r{name}" for name in ARITHMETIC),
    )
}
KNOWN = {"function": FunctionType, "method": MethodType}
KNOWN_BUILTINS = {"generator": GeneratorType, "module": ModuleType}
ONE_BY_ONE = 1000  # items of a generator, after which they are fetched a little ahead


@dataclass
class Ref:
    """Which object a stand-in stands for, and how the check came by it."""

    conversation: "Conversation"
    handle: int
    name: str
    source: Observation | None = None
    forbidden: tuple[str, ...] = ()
    hash: int | None = None
    # Of a generator:
    taken: list[Any] = field(default_factory=list)
    ahead: deque[Any] = field(default_factory=deque)
    is_drained: bool = False


def ref(value: Any) -> Ref:
    owner: Any = type if isinstance(value, RemoteClass) else object
    found: Ref = owner.__getattribute__(value, "__dict__")["_ref_"]
    return found


def is_remote(value: object) -> bool:
    return issubclass(type(value), Handle)


def _is_asked_by_check(name: str) -> bool:
    """Whether the code that reads or sets this attribute means the notebook's object."""
    if name.startswith("__") and name.endswith("__") and name not in READABLE:
        return False
    return not _is_probing(3)


def _is_probing(depth: int) -> bool:
    module = str(sys._getframe(depth).f_globals.get("__name__"))
    return module.partition(".")[0] in PROBING and module != "_pytest.monkeypatch"


class Remote(Handle):
    _own_: frozenset[str] = frozenset({"type_name"})  # what the stand-in itself answers
    _library_class_: type | None = None
    type_name: str

    def __getattribute__(self, name: str) -> Any:
        kind = type(self)
        if name == "__class__" and not _is_probing(2):
            return kind._library_class_ or kind  # which `isinstance` falls back on
        if name == "__signature__" and callable(self) and not _is_probing(2):
            return _signature(self)
        if name in kind._own_ or not _is_asked_by_check(name) or ref(self).conversation.is_over:
            return super().__getattribute__(name)
        value = ref(self).conversation.read(name, self)
        # `dataclasses.fields` tells a field by the identity of this, and would find none.
        if name == "_field_type" and ref(self).conversation.read("name", value) == "_FIELD":
            return vars(dataclasses)["_FIELD"]
        return value

    def __setattr__(self, name: str, value: object) -> None:
        if _is_asked_by_check(name):
            ref(self).conversation.assign("setattr", self, name, value)
        else:
            object.__setattr__(self, name, value)

    def __delattr__(self, name: str) -> None:
        ref(self).conversation.assign("delattr", self, name)

    def __copy__(self) -> Any:
        return ref(self).conversation.operate("copy", self)

    def __deepcopy__(self, _memo: object) -> Any:
        return ref(self).conversation.operate("deepcopy", self)


class Calls:
    def __call__(self, /, *args: object, **kwargs: object) -> Any:
        return ref(self).conversation.call(self, args, kwargs, draw=False)


class RemoteFunction(Calls, Remote, Opaque):
    _own_ = frozenset({"type_name", "draw", "without"})

    def draw(self, /, *args: object, **kwargs: object) -> "Plot":
        """Calls the function, and gives all that it drew."""
        plot: Plot = ref(self).conversation.call(self, args, kwargs, draw=True)
        return plot

    def without(self, *names: str) -> "RemoteFunction":
        """The same function, but a call fails if a library function with such a name runs."""
        function: RemoteFunction = instance(type(self), replace(ref(self), forbidden=names))
        return function


class RemoteGenerator(Remote, Opaque):
    """It is lazy, until it is compared, measured or indexed as the list of its items."""

    def __iter__(self) -> "RemoteGenerator":
        return self

    def __next__(self) -> Any:
        state = ref(self)
        if not state.ahead and not state.is_drained:
            if len(state.taken) < ONE_BY_ONE:
                state.ahead.append(state.conversation.operate("next", self))
            else:
                state.ahead += state.conversation.take(self, len(state.taken) // 8)
        if not state.ahead:
            raise StopIteration
        state.taken.append(state.ahead.popleft())
        return state.taken[-1]

    def __eq__(self, other: object) -> Any:
        if ref(self).conversation.is_quiet():
            return self is other
        return plain(self) == plain(other)

    __hash__ = object.__hash__

    def __bool__(self) -> bool:
        return True

    def __len__(self) -> int:
        return len(plain(self))

    def __getitem__(self, index: Any) -> Any:
        return plain(self)[index]

    def __array__(self, dtype: Any = None, copy: object = None) -> Any:
        return np.array(plain(self), dtype)


def plain(value: Any) -> Any:
    """A generator as the list of its items. Any other value stays as it is."""
    if not issubclass(type(value), RemoteGenerator):
        return value
    state = ref(value)
    if not state.is_drained:
        state.ahead += state.conversation.take(value, MAX_ITEMS)
        state.is_drained = True
    items = [*state.taken, *state.ahead]
    state.conversation.seen_as(value, items)
    return items


class RemoteClass(Calls, Handle, type):
    def __getattribute__(cls, name: str) -> Any:
        if name == "__signature__" and not _is_probing(2):
            return _signature(cls)
        is_own = name in ("__name__", "type_name")
        if is_own or not _is_asked_by_check(name) or ref(cls).conversation.is_over:
            return super().__getattribute__(name)
        return ref(cls).conversation.read(name, cls)

    def __setattr__(cls, name: str, value: object) -> None:
        ref(cls).conversation.assign("setattr", cls, name, value)

    def __delattr__(cls, name: str) -> None:
        ref(cls).conversation.assign("delattr", cls, name)

    def __bool__(cls) -> bool:
        return True

    def __repr__(cls) -> str:
        return f"<class {cls.__name__}>"

    # An enumeration's members.
    def __iter__(cls) -> Any:
        return ref(cls).conversation.operate("iter", cls)

    def __getitem__(cls, key: object) -> Any:
        return ref(cls).conversation.operate("getitem", cls, key)

    def __len__(cls) -> Any:
        return ref(cls).conversation.operate("len", cls)


def instance(kind: Any, state: Ref, items: Any = None) -> Any:
    """A stand-in of this class. That of a container's subclass holds its items."""
    layout = next(
        each for each in kind.__mro__ if each.__module__ == "builtins" and not is_remote(each)
    )
    if issubclass(kind, BaseException):
        made = StudentError.blank(kind)
    elif layout in (tuple, frozenset):
        made = layout.__new__(kind, items)
    else:
        made = layout.__new__(kind)
        if layout is not object:
            layout.__init__(made, items)
    object.__getattribute__(made, "__dict__")["_ref_"] = state
    return made


def function_class(type_name: str) -> type:
    members = {"type_name": type_name, "_library_class_": KNOWN.get(type_name)}
    return type(type_name, (RemoteFunction,), members)


def remote_class(described: Class, parents: list[type], state: Ref) -> type:
    """A class with the same ancestors, and the special methods that the notebook's has."""
    native = getattr(builtins, described.native)
    real = _library_class(described)
    names = {name.strip("_") for name in described.names if name.startswith("__")}
    members: dict[str, Any] = {"_ref_": state, "type_name": described.name}
    members["_library_class_"] = real
    bases: tuple[type, ...] = (Remote, Opaque)
    if native in CONTAINERS:
        bases = (Remote, native)
        inherited = set(dir(native)).difference(described.names)
        members["_own_"] = frozenset(inherited | {"keys", "values", "items"} & set(dir(native)))
    elif issubclass(native, BaseException):
        bases = (Remote, StudentError, *error_bases(real or native))
        names -= {"str", "repr"}
    elif real in (GeneratorType, map):
        bases, names = (RemoteGenerator,), set()
    else:
        names |= {"str", "repr", "format"}
        if "call" in names:
            # A function that numpy or a decorator wrapped.
            bases = (Calls, *bases) if described.module == "__main__" else (RemoteFunction,)
    members |= {f"__{name}__": _passing_on(name, native) for name in names.intersection(PASSED_ON)}
    for name in names.intersection(COMPARISONS):
        members[f"__{name}__"] = _comparing(name, native)
    for name in (*ARITHMETIC, "divmod"):
        if f"r{name}" in names:
            members[f"__r{name}__"] = _reflected(name)
    if "exit" in names:
        members["__exit__"] = lambda self, _, error, __: state.conversation.operate(
            "exit", self, error
        )
    if "eq" in names and "ne" not in names:
        members["__ne__"] = _comparing("ne", native)
    if "eq" not in names and native is object and RemoteGenerator not in bases:
        members["__eq__"] = _comparing_identity
        members.setdefault("__hash__", object.__hash__)
    if not described.hashable:
        members["__hash__"] = None
    elif "hash" not in names and "eq" in names:
        members["__hash__"] = native.__hash__
    inherits = [base for base in bases if not any(issubclass(each, base) for each in parents)]
    first = [base for base in inherits if base in (Calls, RemoteFunction, RemoteGenerator)]
    order = (*first, *parents, *(base for base in inherits if base not in first))
    made: type = RemoteClass(described.name, order, members)
    if isinstance(real, ABCMeta) and described.module in ("collections.abc", "numbers"):
        real.register(made)
    return made


def _library_class(described: Class) -> type | None:
    """The same class in this process, if it is a library's and the check has imported that."""
    if described.module.partition(".")[0] in ("__main__", "autograder", "_pytest", "pluggy"):
        return None
    found = getattr(sys.modules.get(described.module), "__dict__", {}).get(described.name)
    if described.module == "builtins":
        found = KNOWN_BUILTINS.get(described.name, found)
    return found if isinstance(found, type) else None


def _passing_on(operation: str, native: Any) -> Callable[..., Any]:
    def method(self: Any, *others: object) -> Any:
        state = ref(self)
        is_shown = operation in ("repr", "str", "format") and _is_probing(2)
        if not is_shown and not state.conversation.is_quiet():
            result = state.conversation.operate(operation, self, *others)
            if operation == "hash":
                state.hash = result
            return (
                iter(result)
                if operation in ("iter", "reversed") and not is_remote(result)
                else result
            )
        if operation == "hash":
            return id(self) if state.hash is None else state.hash
        if native in CONTAINERS and hasattr(native, f"__{operation}__"):
            return getattr(native, f"__{operation}__")(self, *others)
        if operation in ("repr", "str", "format"):
            return f"<{type(self).__name__}>"
        raise TypeError("the notebook is not asked in order to explain a failure")

    return method


def _reflected(operation: str) -> Callable[..., Any]:
    return lambda self, other: ref(self).conversation.operate(operation, other, self)


def _comparing(operation: str, native: Any) -> Callable[..., Any]:
    def method(self: Any, other: object) -> Any:
        conversation = ref(self).conversation
        is_quiet = conversation.is_quiet()
        # Its items decide whether it equals plain data.
        if native in CONTAINERS and (
            is_quiet or (operation in ("eq", "ne") and not is_remote(other))
        ):
            return getattr(native, f"__{operation}__")(self, other)
        # `approx` and `ANY` do the comparing themselves.
        if is_quiet or type(other).__module__.startswith(("_pytest", "unittest")):
            return NotImplemented
        return conversation.compare(operation, self, other)

    return method


def _comparing_identity(self: Any, other: object) -> Any:
    """For a class with no `__eq__`. The notebook is asked so that a report shows the step."""
    if self is other or type(other) is not type(self) or _is_probing(2):
        return NotImplemented
    conversation = ref(self).conversation
    return NotImplemented if conversation.is_quiet() else conversation.operate("eq", self, other)


def _signature(function: object) -> inspect.Signature:
    def given(value: tuple[Any, ...]) -> Any:
        if not value:
            return inspect.Parameter.empty
        named = vars(builtins).get(value[1]) if value[0] == "type" else None
        return named if isinstance(named, type) else value[1]

    parameters, returned = ref(function).conversation.operate("signature", function)
    return inspect.Signature(
        [
            inspect.Parameter(name, kind, default=given(default), annotation=given(annotation))
            for name, kind, default, annotation in parameters
        ],
        return_annotation=given(returned),
    )
