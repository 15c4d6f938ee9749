"""Reads a notebook's names and calls its functions, on a check's behalf.

The same code serves the sandbox, a student's own kernel, and the trusted known answers.
"""

import io
import re
import sys
import traceback
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from types import FrameType, TracebackType
from typing import Any

from numpy import errstate

from autograder.probe.link import (
    MAX_MESSAGE_LENGTH,
    MAX_NAME_LENGTH,
    Call,
    Callback,
    OnCallback,
    Raised,
    Read,
    Refused,
    Reply,
    Value,
)
from autograder.probe.side_effects import leaves_no_trace, reaches_workers
from autograder.probe.wire import TooLarge, pack, unpack

CELL_FILE = re.compile(r"<cell (\d+)\+(\d+)>")


def cell_file(number: int, lines_above: int) -> str:
    return f"<cell {number}+{lines_above}>"


def places(trace: TracebackType | None) -> list[tuple[int, int]]:
    """The cell and line of each frame that is the student's, outermost first."""
    return [
        (int(found[1]), int(found[2]) + line)
        for frame, line in traceback.walk_tb(trace)
        if line and (found := CELL_FILE.fullmatch(frame.f_code.co_filename))
    ]


def plain_text(text: str) -> str:
    return text.encode(errors="replace").decode()


def describe(error: BaseException) -> str:
    try:
        return plain_text(str(error)[:MAX_MESSAGE_LENGTH])
    except Exception:
        return ""


def missing_name(error: BaseException) -> str:
    """The variable or the module that does not exist, if that is what the error says."""
    if isinstance(error, UnboundLocalError) or not isinstance(
        error, NameError | ModuleNotFoundError
    ):
        return ""
    return plain_text(error.name[:MAX_NAME_LENGTH]) if isinstance(error.name, str) else ""


class _Printed(io.StringIO):
    def write(self, text: str) -> int:
        super().write(plain_text(text[: MAX_MESSAGE_LENGTH - self.tell()]))
        return len(text)


class Answers:
    def __init__(
        self,
        namespace: Mapping[str, Any],
        is_interrupted: Callable[[], bool] = lambda: True,
        obstacle_in: Callable[[BaseException], str] = lambda _: "",
    ) -> None:
        """`is_interrupted` tells a real interrupt from a `KeyboardInterrupt` that code raised.

        `obstacle_in` says why an error is the grader's and not the student's, if it is.
        """
        self._obstacle_in = obstacle_in
        self._is_interrupted = is_interrupted
        self._namespace = namespace
        self._handles: list[Any] = []

    def is_harmless(self, request: Read | Call) -> bool:
        if isinstance(request, Call):
            function = self._handles[request.function]
            return leaves_no_trace(function, self._namespace, drawing=request.draw)
        return request.owner is None

    def needs_workers(self) -> bool:
        """Whether what this check has read can reach a pool, a queue or a thread."""
        return reaches_workers(self._handles)

    def ask(self, request: Read | Call, on_callback: OnCallback) -> Reply:
        if isinstance(request, Read) and request.opening:
            self._handles.clear()
        printed = _Printed()
        forbidden_calls: list[str] = []
        try:
            with (
                redirect_stdout(printed),
                redirect_stderr(_Printed()),
                warnings.catch_warnings(),
                errstate(),  # which undoes any `seterr`
            ):
                warnings.simplefilter("ignore")
                if isinstance(request, Call):
                    value = self._call(request, on_callback, forbidden_calls)
                elif request.owner is not None:
                    value = getattr(self._handles[request.owner], request.name)
                elif request.name in self._namespace:
                    value = self._namespace[request.name]
                else:
                    return Refused("undefined", request.name)
                packed = pack(value, self._keep, use_up=isinstance(request, Call))
                reply: Reply = Value(packed, printed.getvalue())
        except TooLarge:
            reply = Refused("too_large")
        except BaseException as error:
            if isinstance(error, KeyboardInterrupt) and self._is_interrupted():
                raise
            kinds = tuple(kind.__name__[:80] for kind in type(error).__mro__[:10])
            cell, line = next(reversed(places(error.__traceback__)), (None, None))
            obstacle = plain_text(self._obstacle_in(error)[:300])
            reply = Raised(kinds, describe(error), cell, line, obstacle, missing_name(error))
        return Refused("forbidden", forbidden_calls[0]) if forbidden_calls else reply

    def _call(self, request: Call, on_callback: OnCallback, forbidden_calls: list[str]) -> object:
        def restore(handle: int, _type_name: str, _is_callable: bool) -> object:
            def call_back(*args: object, **kwargs: object) -> object:
                return unpack(
                    on_callback(Callback(handle, pack((args, kwargs), self._keep))), restore
                )

            return self._handles[handle] if handle >= 0 else call_back

        args, kwargs = unpack(request.arguments, restore)
        function: Callable[..., object] = self._handles[request.function]
        with _noting_calls(request.forbidden, forbidden_calls):
            if not request.draw:
                return function(*args, **kwargs)
            from autograder.probe.figures import record_drawing

            return record_drawing(lambda: function(*args, **kwargs))

    def _keep(self, value: object) -> int:
        self._handles.append(value)
        return len(self._handles) - 1


@contextmanager
def _noting_calls(names: tuple[str, ...], noted: list[str]) -> Iterator[None]:
    """Notes each library function with one of these names as it runs, under whatever alias."""

    def notice(frame: FrameType, event: str, builtin: Any) -> None:
        in_notebook = frame.f_globals.get("__name__", "__main__") == "__main__"
        if event == "call" and not in_notebook and frame.f_code.co_name in names:
            noted.append(frame.f_code.co_name)
        elif event == "c_call" and in_notebook and builtin.__name__ in names:
            noted.append(builtin.__name__)

    if not names:
        yield
        return
    before = sys.getprofile()
    sys.setprofile(notice)
    try:
        yield
    finally:
        sys.setprofile(before)
