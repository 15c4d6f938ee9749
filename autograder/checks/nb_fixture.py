"""The `nb` fixture: a notebook's names as a check sees them, wherever the notebook runs."""

import dis
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from traceback import walk_stack
from typing import Any, NamedTuple

from msgspec import structs

from autograder.checks.observed import Mismatch, Observation
from autograder.checks.plots import Plot
from autograder.checks.remote import is_remote, ref
from autograder.checks.shown import quoted, show
from autograder.checks.stand_ins import StandIns
from autograder.checks.student_errors import (
    CannotCross,
    NoValue,
    StudentError,
    builtin_error,
    explained,
    refusal,
    too_large,
)
from autograder.checks.surroundings import Surroundings
from autograder.probe.files import Folder
from autograder.probe.link import (
    Call,
    Callback,
    Context,
    Effects,
    Link,
    Raised,
    Read,
    Refused,
    Reply,
    Stopped,
    Value,
)
from autograder.probe.operations import ARITHMETIC, COMPARISONS
from autograder.probe.sharing import Shared, Unfit, is_too_large
from autograder.probe.wire import MAX_ITEMS, Contents, Handle, Malformed, Packed, pack, unpack

__all__ = ["Conversation", "Exchange", "NoValue", "NotebookNames", "StudentError"]

MAX_OPERATIONS = 20_000  # in one check, which may be looping over an object that never ends
EXPLAINING = ("_pytest.assertion", "_pytest._io", "_pytest._code")
# With plain data as the other operand, these let an object judge itself.
JUDGING = {*COMPARISONS, *ARITHMETIC, *(f"i{name}" for name in ARITHMETIC), "contains", "divmod"}
NO_CONTEXT = Context()


class Exchange(NamedTuple):
    request: Read | Call
    reply: Reply


class Conversation:
    """All that one check asks of a notebook, kept so a known answer can be asked the same."""

    def __init__(self, link: Link, stalled: dict[str, Mismatch] | None = None) -> None:
        """`stalled` is shared by a question's checks."""
        self.link = link
        self.stalled = {} if stalled is None else stalled
        self.seen: list[Observation] = []
        self.exchanges: list[Exchange] = []
        self.drew_inputs = False  # so what it saw may not be shown if it decided the points
        self.secret = False  # it can reach hidden data, so nothing that it saw may be shown
        self.check_file: Path | None = None
        self.surroundings: Surroundings | None = None
        self.is_over = False
        # Where an object was taken at its word about plain data, by the check's line.
        self.trusted: dict[int, Observation] = {}
        self.stand_ins = made = StandIns(self)
        self._shared = Shared(-1, made.keep, made.restore, made.adopt)
        self._copies: dict[int, tuple[Packed, object]] = {}
        self._depth = 0  # above 0, a request is under way
        self._operations = 0
        self._callback_error: BaseException | None = None

    def read(self, name: str, owner: object = None) -> Any:
        if owner is None:
            value = self._ask(
                Read(name, opening=not self.seen, secret=self.secret), Observation(name)
            )
            if is_remote(value):
                ref(value).name, ref(value).source = name, self.seen[-1]
            return value
        seen = Observation(f"{ref(owner).name}.{name}", subject=owner, attribute=name)
        return self._ask(Read(name, ref(owner).handle), seen)

    def call(self, function: object, args: Any, kwargs: Any, *, draw: bool, budget: int = 0) -> Any:
        state = ref(function)
        seen = Observation(state.name, drawn=draw)
        if state.source and state.source.attribute:
            seen.subject, seen.attribute = state.source.subject, state.source.attribute
        request = self._call(state.handle, args, kwargs, seen)
        request = structs.replace(request, forbidden=state.forbidden, draw=draw, budget=budget)
        return self._ask(request, seen)

    def operate(self, operation: str, *operands: Any) -> Any:
        """Has the notebook do one of `OPERATIONS`."""
        subject = next(filter(is_remote, operands), None)
        name = operands[0] if operation == "assign" else f"{ref(subject).name}.__{operation}__"
        if operation in ("source", "signature", "take"):
            name = ref(subject).name
        seen = Observation(name, subject=subject, operation=operation)
        self._operations += 1
        if self._operations > MAX_OPERATIONS:
            message = f"The check used {quoted(name)} {MAX_OPERATIONS:,} times without an end."
            raise NoValue(message, mistake="too_large")
        request = structs.replace(self._call(0, operands, {}, seen), operation=operation)
        try:
            result = self._ask(request, seen)
        except StudentError as error:
            if operation == "next" and "StopIteration" in error.reply.kinds:
                raise StopIteration(*error.args[:1]) from None
            raise
        is_unequal = (operation == "eq" and result is False) or operation == "ne"
        if operation in JUDGING and not (
            is_unequal or self._depth or all(map(is_remote, operands))
        ):
            self.trusted[self._line()] = seen
        return result

    def compare(self, operation: str, value: object, other: object) -> Any:
        result = self.operate(operation, value, other)
        if operation == "eq" and result is True and not is_remote(other) and not self._depth:
            seen = self.seen[-1]
            try:
                is_blind = self.operate("eq", value, _unlike(other)) is not False
            except StudentError:
                is_blind = False
            self.seen.pop()
            if is_blind:
                name = quoted(ref(value).name)
                raise Mismatch(f"{name} claims to equal values that differ.").of(seen)
        return result

    def assign(self, operation: str, *operands: object) -> None:
        if not self.is_over:  # as when `monkeypatch` tidies up, which the notebook does itself
            self.operate(operation, *operands)

    def take(self, generator: object, count: int) -> tuple[Any, ...]:
        """Up to so many further items."""
        if self.is_quiet():
            raise TypeError("the notebook is not asked in order to explain a failure")
        if len(ref(generator).taken) > MAX_ITEMS:
            raise too_large(quoted(ref(generator).name))
        try:
            return tuple(self.operate("take", generator, count))
        finally:
            if count == MAX_ITEMS and not ref(generator).taken:
                raised = self.seen.pop().raised
                self.seen_as(generator, None)
                self.seen[-1].raised = raised

    def seen_as(self, generator: object, items: list[Any] | None) -> None:
        """A generator that is used up at once is reported as the list that its call gave."""
        source = ref(generator).source
        if source and not ref(generator).taken:
            self.seen.append(replace(source, value=items))

    def end(self) -> None:
        """The check's own data is as it was, for the next notebook. What it saw stays as seen."""
        self.is_over = True
        if self._shared.has_changed and self.seen and not self.seen[-1].drawn:
            with suppress(Exception, CannotCross):  # the check may have put anything in it
                packed = pack(self.seen[-1].value, self.stand_ins.keep)
                self.seen[-1].value = unpack(packed, self.stand_ins.to_show)
        self._shared.undo()

    def is_quiet(self) -> bool:
        """Whether the check is over, or pytest is only putting its failure into words."""
        for frame, _ in walk_stack(sys._getframe()):
            module = str(frame.f_globals.get("__name__"))
            if module.startswith("_pytest.") and module.startswith(EXPLAINING):
                return True
            if module in ("_pytest.python", "autograder.checks.suite"):
                break
        return self.is_over

    def _line(self) -> int:
        """The innermost line of the check's file that is running."""
        lines = walk_stack(sys._getframe())
        return next((n for f, n in lines if f.f_code.co_filename == str(self.check_file)), 0)

    @property
    def passed_functions(self) -> bool:
        return bool(self.stand_ins.callbacks)

    def answer_callback(self, callback: Callback) -> Packed:
        """An error of the check's function is raised in the notebook, whose call then ends."""
        made = self.stand_ins
        try:
            if callback.effects and not self.is_over:
                made.learn(callback.effects)
            args, kwargs = unpack(callback.arguments, made.restore)
            result = made.callbacks[-1 - callback.function](*args, **kwargs)
            return pack(result, made.keep)
        except BaseException as error:
            if isinstance(error, KeyboardInterrupt):
                raise
            if not self._is_meant(error):
                unfit = Mismatch("Your code called the function it was given with unfit arguments.")
                unfit.__cause__ = error
                is_plain = isinstance(error, Exception) and not isinstance(error, NoValue)
                self._callback_error = self._callback_error or (unfit if is_plain else error)
                return pack(RuntimeError("stopped"), made.keep, shared=self._shared)
            return pack(error, made.keep, shared=self._shared)

    def _is_meant(self, error: BaseException) -> bool:
        """Whether the check's function raised it on purpose, for the notebook to meet."""
        if isinstance(error, StudentError):
            return True
        trace: Any = error.__traceback__
        while trace.tb_next:
            trace = trace.tb_next
        frame = trace.tb_frame
        is_checks = frame.f_code.co_filename == str(self.check_file)
        return (
            isinstance(error, Exception)
            and not isinstance(error, Mismatch)
            and (is_checks or frame.f_globals.get("__name__") == "unittest.mock")
            and dis.opname[frame.f_code.co_code[trace.tb_lasti]] == "RAISE_VARARGS"
        )

    def _call(self, handle: int, args: Any, kwargs: Any, seen: Observation) -> Call:
        if seen.name in self.stalled:
            raise self.stalled[seen.name]
        made = self.stand_ins
        self._find_folder()
        made.passed.clear()
        copies = bool(self.surroundings and self.surroundings.copies_arguments)
        given = Contents((tuple(args), Contents(kwargs)), copies)
        arguments = pack(given, made.keep, shared=self._shared)
        # Its own copy, as the check or the notebook may go on to change what was passed.
        seen.args, seen.kwargs = unpack(arguments, made.to_show)
        seen.given = (*args, *kwargs.values())
        return Call(handle, arguments, handles=tuple(made.passed))

    def _find_folder(self) -> None:
        if not self._shared.folder and self.surroundings and (path := self.surroundings.tmp_path):
            self._shared.folder = Folder(path)

    def _context(self) -> Context | None:
        shared, around, context = self._shared, self.surroundings, Context()
        if not self._depth:
            context.changed = shared.changes()
        if around and not self._depth:
            self._find_folder()
            context.listens, context.folder = around.listens, around.working_folder
            if patches := around.patches():
                context.patches = pack(patches, self.stand_ins.keep, shared=shared)
        if shared.folder:
            try:
                context.files = dict(shared.folder.changes())
            except OverflowError:
                raise CannotCross("tmp_path holds more than 8 MB or 1,000 files.") from None
        context.reaches_in, shared.met_again = shared.met_again or bool(context.changed), False
        return None if context == NO_CONTEXT else context

    def _ask(self, request: Read | Call, seen: Observation) -> Any:
        if self.is_over:
            raise Mismatch("The check is over.")
        is_outermost = not self._depth
        if isinstance(request, Call) or request.owner is not None or self.seen:
            request.context = self._context()
        seen.beyond_data = bool(request.context or seen.operation)
        if context := request.context:
            seen.set_up = context.files is not None or bool(context.patches)
        if is_outermost:
            self.seen.append(seen)
        name = quoted(seen.name)
        self._depth += 1
        try:
            reply = self._send(request, seen)
            if is_outermost:
                self.exchanges.append(Exchange(request, reply))
            if error := self._callback_error:
                self._callback_error = None if is_outermost else error
                raise error
            if isinstance(reply, Refused):
                raise refusal(name, reply, request)
            with self._reading(seen):
                value = self._received(reply, seen)
        finally:
            self._depth -= 1
        if isinstance(reply, Raised):
            raise value
        seen.printed, seen.does_nothing = reply.printed, reply.does_nothing
        seen.parameters = reply.parameters
        seen.value = Plot(value) if seen.drawn else value
        if value is ...:
            left = "is" if seen.args is None else "returns"
            raise NoValue(f"{name} still {left} `...`.", mistake="placeholder")
        return seen.value

    def _send(self, request: Read | Call, seen: Observation) -> Reply:
        try:
            return self.link.ask(request, self.answer_callback)
        except Stopped as stop:
            mistake = "crashed" if stop.why == "crashed" else "timeout"
            failure = NoValue(f"{quoted(seen.name)} {stop}.", mistake=mistake)
            if stop.why != "crashed":
                self.stalled[seen.name] = failure
            raise failure from None

    @contextmanager
    def _reading(self, seen: Observation) -> Iterator[None]:
        """Nothing in a reply is trusted."""
        name = quoted(seen.name if seen.args is None else f"{seen.name}(...)")
        try:
            yield
        except Unfit as error:
            raise Mismatch(f"{name} changed what it was given in a way it may not.") from error
        except (Malformed, ValueError, TypeError, LookupError, AttributeError, OSError) as error:
            raise Mismatch(f"{name} could not be read as a value.", mistake="crashed") from error

    def _received(self, reply: Value | Raised, seen: Observation) -> Any:
        """The value, or the exception to raise, once the reply has had its effects here."""
        made, shared, effects = self.stand_ins, self._shared, reply.effects or Effects()
        made.source = seen
        value: Any
        made.learn(effects)
        if isinstance(reply, Raised):
            seen.raised = reply.kinds[0] if reply.kinds else "Exception"
            sent = unpack(reply.error, made.restore) if reply.error else None
            if not isinstance(sent, StudentError):
                sent = builtin_error(reply, self.check_file, sent)
            told = structs.replace(reply, message=shared.with_folder(reply.message))
            value = explained(sent, seen, told)
            value.message = shared.without_folder(value.message)
        else:
            value = unpack(reply.value, made.restore, shared)
            if reply.identity is not None:
                packed, earlier = self._copies.get(reply.identity, (None, None))
                value = earlier if packed == reply.value else value
                self._copies[reply.identity] = reply.value, value
        changed = shared.apply(effects.changed) if effects.changed else []
        if (shared.came_again or made.has_objects) and is_too_large(value, changed):
            raise too_large(quoted(seen.name))
        shared.came_again = False
        if effects.changed:
            seen.beyond_data = True
            is_given = any(each is given for each in changed for given in seen.given)
            if is_given or not seen.subject:
                after = [each for each in seen.given if not is_remote(each)]
                seen.changed = ", ".join(map(show, after))
        shared.release(effects.released)
        if self._depth == 1:
            shared.settle()
        if shared.folder:
            shared.folder.apply(effects.files)
        if effects.out or effects.err:
            seen.heard = effects.out
            sys.stdout.write(shared.with_folder(effects.out))
            sys.stderr.write(shared.with_folder(effects.err))
        return value


def _unlike(value: object) -> object:
    """A value of the same kind that nothing equal to this one can equal."""
    if isinstance(value, int | float):
        return type(value)(not value) if isinstance(value, bool) else -value if value else 7
    if type(value) in (list, tuple):
        return type(value)((*value, 7))  # type: ignore[misc, call-arg]
    return f"not {value}"


class NotebookNames(Handle):
    __slots__ = ("__conversation",)
    __conversation: Conversation

    def __init__(self, conversation: Conversation) -> None:
        object.__setattr__(self, "_NotebookNames__conversation", conversation)

    def __repr__(self) -> str:
        return "nb"

    def __getattr__(self, name: str) -> Any:
        # Pytest and `mock` probe objects for private names.
        asker = str(sys._getframe(1).f_globals.get("__name__"))
        is_probe = asker.startswith(("_pytest", "unittest", "asyncio", "inspect"))
        if name.startswith("__") or (name[0] == "_" and is_probe and "monkeypatch" not in asker):
            raise AttributeError(name)
        return self.__conversation.read(name)

    def __setattr__(self, name: str, value: object) -> None:
        if not self.__conversation.seen:
            self.__conversation.read("print")  # a check opens with a read
        self.__conversation.assign("assign", name, value)

    def __delattr__(self, name: str) -> None:
        self.__conversation.assign("assign", name)
