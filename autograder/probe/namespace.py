"""Reads a notebook's names and calls its functions, on a check's behalf.

The same code serves the sandbox, a student's own kernel, and the trusted known answers.
"""

import builtins
import io
import re
import sys
import traceback
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import (
    AbstractContextManager,
    ExitStack,
    contextmanager,
    nullcontext,
    redirect_stderr,
    redirect_stdout,
    suppress,
)
from inspect import isdatadescriptor
from pathlib import Path
from tempfile import TemporaryDirectory
from types import FrameType, FunctionType, GeneratorType, TracebackType
from typing import Any

from numpy import errstate

from autograder.probe.files import Folder
from autograder.probe.handles import Handles, is_native
from autograder.probe.link import (
    MAX_MESSAGE_LENGTH,
    MAX_NAME_LENGTH,
    MAX_PRINTED,
    Call,
    Callback,
    Context,
    Effects,
    OnCallback,
    Raised,
    Read,
    Refused,
    Reply,
    Value,
)
from autograder.probe.operations import OPERATIONS
from autograder.probe.put_back import PutBack
from autograder.probe.sharing import Shared
from autograder.probe.side_effects import leaves_no_trace, reaches_workers
from autograder.probe.steps import count_steps
from autograder.probe.surroundings import homes, surrounded
from autograder.probe.unfinished import does_nothing, near_name
from autograder.probe.wire import Packed, TooLarge, is_array_or_table, pack, unpack

CELL_FILE = re.compile(r"<cell (\d+)\+(\d+)>")
REPLACEABLE = ("input", "print", "open")  # built-ins that a check may read in order to patch them
NO_CONTEXT, NO_EFFECTS = Context(), Effects()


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
    def __init__(self, limit: int) -> None:
        super().__init__()
        self.limit = limit

    def write(self, text: str) -> int:
        super().write(plain_text(text[: self.limit - self.tell()]))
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
        self._undo = ExitStack()
        self._depth = 0  # above 1, a function that the check passed is asking
        self._on_callback: OnCallback
        self._begin()

    def _begin(self) -> None:
        self._handles = Handles()
        self._shared = Shared(1, self._handles.keep, self._restore)
        self._callbacks: dict[int, Callable[..., object]] = {}

    def close(self) -> None:
        """Undoes what the check itself assigned and changed. A fork has no need to."""
        self._shared.undo()
        self._undo.close()

    def is_harmless(self, request: Read | Call, put_back: PutBack) -> bool:
        """If so, `put_back` has noted all that it might change."""
        context = request.context
        if context and (context.reaches_in or context.patches or context.files is not None):
            return False
        if isinstance(request, Read):
            return request.owner is None and not request.secret
        reached: list[Any] = []
        if request.operation or not all(
            leaves_no_trace(
                self._handles[handle], self._namespace, drawing=request.draw, to_put_back=reached
            )
            for handle in (request.function, *request.handles)
        ):
            return False
        for each in reached:
            put_back.note(each)
        return True

    def needs_workers(self) -> bool:
        """Whether what this check has read can reach a pool, a queue or a thread."""
        return reaches_workers(self._handles)

    def ask(self, request: Read | Call, on_callback: OnCallback) -> Reply:
        if isinstance(request, Read) and request.opening:
            self._begin()
        context = request.context or NO_CONTEXT
        limit = MAX_PRINTED + 1 if context.listens else MAX_MESSAGE_LENGTH
        out, err = _Printed(limit), _Printed(limit)
        forbidden_calls: list[str] = []
        self._on_callback = on_callback
        self._depth += 1
        try:
            with (
                redirect_stdout(out),
                redirect_stderr(err),
                warnings.catch_warnings(),
                errstate(),  # which undoes any `seterr`
            ):
                warnings.simplefilter("ignore")
                reply = self._reply(request, context, forbidden_calls)
                if not isinstance(reply, Refused):
                    reply.effects = self._effects(out, err, context.listens)
        except Exception:  # the code left something that cannot be sent
            reply = Refused("too_large")
        finally:
            self._depth -= 1
        if not isinstance(reply, Refused):
            reply.printed = out.getvalue()[:MAX_MESSAGE_LENGTH]
        return Refused("forbidden", forbidden_calls[0]) if forbidden_calls else reply

    def _reply(self, request: Read | Call, context: Context, forbidden_calls: list[str]) -> Reply:
        try:
            with self._within(context) if request.context else nullcontext():
                if isinstance(request, Call):
                    return self._call(request, forbidden_calls)
                if request.owner is None:
                    return self._read(request.name)
                value = getattr(self._handles[request.owner], request.name)
                return Value(self._pack(value, use_up=False))
        except TooLarge:
            return Refused("too_large")
        except BaseException as error:
            if isinstance(error, KeyboardInterrupt) and self._is_interrupted():
                raise
            return self._raised(error)

    def _raised(self, error: BaseException) -> Raised:
        kinds = tuple(kind.__name__[:80] for kind in type(error).__mro__[:10])
        cell, line = next(reversed(places(error.__traceback__)), (None, None))
        obstacle = plain_text(self._obstacle_in(error)[:300])
        message = self._shared.without_folder(describe(error))[:MAX_MESSAGE_LENGTH]
        raised = Raised(kinds, message, cell, line, obstacle, missing_name(error))
        with suppress(Exception):
            sent = error.args if is_native(type(error)) else error
            raised.error = pack(sent, self._handles.keep, use_up=False)
        return raised

    def _within(self, context: Context) -> AbstractContextManager[None]:
        shared = self._shared
        if context.files is not None:
            if not shared.folder:
                made = TemporaryDirectory(ignore_cleanup_errors=True)
                shared.folder = Folder(Path(self._undo.enter_context(made)).resolve())
            shared.folder.apply(context.files)
        if context.changed:
            shared.apply(context.changed)
        patches = unpack(context.patches, self._restore, shared) if context.patches else ()
        shared.settle()
        if shared.folder and context.folder is not None:
            return surrounded(patches, shared.folder.path / context.folder)
        return surrounded(patches, None)

    def _effects(self, out: _Printed, err: _Printed, listens: bool) -> Effects | None:
        shared, effects = self._shared, Effects()
        if self._depth == 1:
            effects.changed = shared.changes()
            effects.released = shared.release_unused()
            shared.settle()
        if shared.folder:
            effects.files = dict(shared.folder.changes())
        if listens:
            effects.out, effects.err = (shared.without_folder(s.getvalue()) for s in (out, err))
            if max(out.tell(), err.tell(), len(effects.out), len(effects.err)) > MAX_PRINTED:
                raise TooLarge
        effects.classes, effects.typed = self._handles.news()
        return None if effects == NO_EFFECTS else effects

    def _read(self, name: str) -> Reply:
        if name not in self._namespace and name not in REPLACEABLE:
            return Refused("undefined", near_name(name, list(self._namespace)))
        value = self._namespace.get(name, getattr(builtins, name, None))
        if is_array_or_table(value):  # too costly to watch for changes
            packed = pack(value, self._handles.keep, use_up=False)
            return Value(packed, identity=self._handles.identity(value))
        return Value(self._pack(value, use_up=False), parameters=_parameters(value))

    def _call(self, request: Call, forbidden_calls: list[str]) -> Value:
        args, kwargs = unpack(request.arguments, self._restore, self._shared)
        self._shared.settle()
        if request.operation == "assign":
            self._assign(*args)
            return Value(self._pack(None))
        if request.operation in ("setattr", "delattr"):
            self._undo_later(*args[:2])
        operation = request.operation
        function = OPERATIONS[operation] if operation else self._handles[request.function]
        with noting_calls(request.forbidden, forbidden_calls):
            if request.budget:
                value = count_steps(function, lambda: function(*args, **kwargs), request.budget)
            elif not request.draw:
                value = function(*args, **kwargs)
            else:
                from autograder.probe.figures import record_drawing

                drawn = record_drawing(lambda: function(*args, **kwargs))
                return Value(pack(drawn, self._handles.keep), does_nothing=does_nothing(function))
        is_lazy = isinstance(value, GeneratorType | map) and not request.forbidden
        is_empty = value is None and does_nothing(function)
        return Value(self._pack(value, use_up=not is_lazy), does_nothing=is_empty)

    def _assign(self, name: str, *value: object) -> None:
        """Without a value, it deletes the name."""
        for names in homes(self._namespace):
            self._undo.callback(_put, names, name, *([names[name]] if name in names else []))
            _put(names, name, *value)

    def _undo_later(self, owner: object, name: str) -> None:
        own = getattr(owner, "__dict__", None)

        def put_back(*old: object) -> None:
            with suppress(Exception):
                setattr(owner, name, *old) if old else delattr(owner, name)

        if own is not None and name in own:
            self._undo.callback(put_back, own[name])
        elif own is not None and not isdatadescriptor(getattr(type(owner), name, None)):
            self._undo.callback(put_back)

    def _pack(self, value: object, *, use_up: bool = True) -> Packed:
        return pack(value, self._handles.keep, use_up=use_up, shared=self._shared)

    def _restore(self, handle: int, _type_name: str, _is_callable: bool) -> object:
        def call_back(*args: object, **kwargs: object) -> object:
            arguments = pack((args, kwargs), self._handles.keep)
            news = self._handles.news()
            asked = Callback(handle, arguments, Effects(*news) if any(news) else None)
            result = unpack(self._on_callback(asked), self._restore, self._shared)
            if isinstance(result, BaseException):
                raise result
            return result

        return (
            self._handles[handle] if handle >= 0 else self._callbacks.setdefault(handle, call_back)
        )


def _parameters(value: object) -> tuple[str, ...]:
    if type(value) is not FunctionType or value.__code__.co_posonlyargcount:
        return ()
    names = value.__code__.co_varnames[: value.__code__.co_argcount][:20]
    return names if all(len(name) < 80 and name.isidentifier() for name in names) else ()


def _put(names: dict[str, Any], name: str, *value: object) -> None:
    if value:
        names[name] = value[0]
    else:
        names.pop(name, None)


@contextmanager
def noting_calls(names: tuple[str, ...], noted: list[str]) -> Iterator[None]:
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
