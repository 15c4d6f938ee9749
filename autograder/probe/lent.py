"""Both ends of a lent function: a stand-in in the notebook, and the real one somewhere else.

Plain data crosses, with changes made in place, printed text and built-in errors. A function among
the arguments is called back. With anything else the call would not be the same, so it is refused.
"""

import builtins
import io
import sys
import threading
from collections.abc import Callable
from contextlib import redirect_stdout
from types import FunctionType
from typing import Any, NoReturn

from autograder.probe.own_parameters import Parameters, translator
from autograder.probe.sharing import Shared
from autograder.probe.wire import Keep, Packed, Restore, pack, unpack

# From a function's name, its arguments and whether they fit it, to what came of the call.
# With no name, the arguments are a callback's result.
Exchange = Callable[[str, Packed, bool], Packed]

_one_at_a_time = threading.RLock()


class CannotLend(BaseException):
    """The value or the call cannot cross as it is. Code that catches errors lets this through."""


class _CallbackFailed(BaseException):
    pass


def _refuse(*_what: object) -> NoReturn:
    raise CannotLend


def _table(step: int, keep: Keep = _refuse, restore: Restore = _refuse) -> Shared:
    shared = Shared(step, keep, restore)
    shared.is_notebook = True  # so that no container's subclass crosses as a plain one
    return shared


def pack_value(value: object) -> Packed:
    return pack(value, _refuse, use_up=False, shared=_table(1))


def unpack_value(packed: Packed) -> Any:
    return unpack(packed, _refuse, _table(-1))


def stand_in(
    name: str, exchange: Exchange, own: object = None, parameters: Parameters | None = None
) -> Callable[..., object]:
    """It takes the place of the student's `own` function, for one that has these parameters."""
    translate = translator(own, parameters)

    def lent(*args: object, **kwargs: object) -> object:
        arguments, fits = translate((args, kwargs))
        with _one_at_a_time:
            return _call(name, arguments, exchange, fits=fits)

    lent.__name__ = lent.__qualname__ = name
    return lent


def is_stand_in(value: object) -> bool:
    """It keeps nothing in the notebook from one call to the next."""
    return isinstance(value, FunctionType) and value.__code__ is _STAND_IN_CODE


_STAND_IN_CODE = stand_in("", _refuse).__code__


def _call(name: str, arguments: object, exchange: Exchange, *, fits: bool) -> object:
    passed: list[Any] = []

    def keep(value: object) -> int:
        passed.append(value)
        return len(passed) - 1

    shared = _table(-1, keep)
    packed = pack(arguments, keep, use_up=False, shared=shared)
    shared.settle()
    failed: BaseException | None = None
    while True:
        match unpack(exchange(name, packed, fits), _refuse, shared):
            case "call", handle, args, kwargs:
                try:
                    result = [passed[handle](*args, **kwargs)]
                except Exception as error:
                    result, failed = [], error
                name, packed = "", pack(result, keep, use_up=False)
            case outcome, value, printed, changes:
                break
    if changes:
        shared.apply(Packed(*changes))
    if printed:
        sys.stdout.write(printed)
    if failed:
        raise failed
    if outcome == "raised":
        raise getattr(builtins, value[0])(*value[1])
    return value


def answer(function: Any, arguments: Packed, ask: Callable[[Packed], Packed]) -> Packed:
    """Makes a stand-in's call. `ask` sends it a callback, and gives the result."""

    def restore(handle: int, type_name: str, is_callable: bool) -> object:
        def call_back(*args: object, **kwargs: object) -> object:
            asked = pack(("call", handle, args, kwargs), _refuse, use_up=False)
            if not (result := unpack(ask(asked), restore)):
                raise _CallbackFailed
            return result[0]

        return call_back if is_callable and type_name != "type" else _refuse()

    shared = _table(1, restore=restore)
    shared.adopt = _refuse
    args, kwargs = unpack(arguments, restore, shared)
    shared.settle()
    outcome, value = "returned", None
    with redirect_stdout(io.StringIO()) as printed:
        try:
            value = function(*args, **kwargs)
        except _CallbackFailed:
            pass
        except Exception as error:
            kind = type(error)
            if kind.__module__ != "builtins" or kind in (MemoryError, RecursionError):
                raise CannotLend from error
            outcome, value = "raised", (kind.__name__, error.args)
    changes = shared.changes()
    said = outcome, value, printed.getvalue(), changes and (changes.tree, changes.arrays)
    return pack(said, _refuse, use_up=False, shared=shared)
