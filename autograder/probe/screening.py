"""Runs many versions of an answer on the same inputs, in one process, and says what each gave.

It knows no right result. Work is counted in steps and not in time, so it is repeatable.
"""

import copy
import pickle
import sys
from collections.abc import Callable, Mapping
from contextlib import redirect_stdout, suppress
from io import StringIO
from pathlib import Path
from types import FrameType
from typing import Any

from msgspec import Struct, msgpack

from autograder.probe.seeding import seed_everything
from autograder.probe.wire import Packed, is_array_or_table, pack

HOLDERS = list, dict, set
FILE = "<edited>"
MOST_MEMORY = 48 * 2**20  # more than the sandbox has in use. A wrong broadcast can take any amount
MOST_GROWTH = 50_000  # bytes of a list, a string or a number, beyond the size of the input
BYTES_IN_A_CALL = 200  # of input and result, for what compiled code does with them
LIBRARY_STEPS = 4  # for each call of a library's function that is written in Python


class Case(Struct, array_like=True):
    name: str
    arguments: bytes | None  # pickled by the grader. Without them the name is only read
    seed: int | None = None
    watch_arguments: bool = False  # they are part of the result, as they stand afterwards
    watch_printed: bool = False
    most_steps: int = 20_000
    most_bytes: int = 2_000_000  # of the result


class Batch(Struct, array_like=True):
    """Edited versions of one source."""

    sources: list[str]
    cases: list[Case]
    # If a version gives these outcomes to the first cases, it is no better, and goes no further.
    unchanged: list[int] = []
    notes_lines: bool = False


class Outcome(Struct, array_like=True):
    value: Packed | None = None
    error: str = ""
    line: int = 0
    ran_away: bool = False


class Tried(Struct, array_like=True):
    outcomes: list[int]  # their numbers, for as many cases as were run
    steps: list[int]
    lines: list[int]  # that ran, if the batch asks


class Screened(Struct, array_like=True):
    tried: list[Tried]
    new_outcomes: dict[int, Outcome]  # by number, which is the same in every fork


class _RanAway(BaseException):
    pass


class Screen:
    def __init__(self, namespace: Mapping[str, Any]) -> None:
        self._namespace = namespace
        self._sent: set[int] = set()
        self._new: dict[int, Outcome] = {}
        self._lines: set[int] = set()
        self._steps = self._library_calls = self._most_steps = self._most_bytes = 0

    def answer(self, batch: bytes) -> bytes:
        """For a throwaway fork, whose memory it limits."""
        import resource  # Windows has none, and loads this module to review grades

        with suppress(OSError, ValueError):
            in_use = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
            hard = resource.getrlimit(resource.RLIMIT_AS)[1]
            resource.setrlimit(resource.RLIMIT_AS, (in_use + MOST_MEMORY, hard))
        return msgpack.encode(self.run(msgpack.decode(batch, type=Batch)))

    def run(self, batch: Batch) -> Screened:
        self._new = {}
        with redirect_stdout(StringIO()) as self._printed:
            tried = [self._try(source, batch) for source in batch.sources]
        return Screened(tried, self._new)

    def _try(self, source: str, batch: Batch) -> Tried:
        cases, unchanged = batch.cases, batch.unchanged
        tried, names = Tried([], [], []), dict(self._namespace)
        try:
            code = compile(source, FILE, "exec", dont_inherit=True)
        except (SyntaxError, ValueError):
            return tried
        for name in code.co_names:  # which its top level may change in place
            if isinstance(names.get(name), HOLDERS) or is_array_or_table(names.get(name)):
                names[name] = copy.copy(names[name])
        self._lines = set()
        stopped = self._outcome(Case("", None, cases[0].seed), lambda: exec(code, names))
        steps = self._work()
        for case in cases:
            if stopped is None:
                outcome = self._outcome(case, lambda: self._result(case, names))  # noqa: B023
                steps += self._work()
            tried.outcomes.append(stopped if stopped is not None else outcome or 0)
            tried.steps.append(steps)
            steps = 0
            if tried.outcomes == unchanged or (unchanged and self._steps > self._most_steps):
                break
        if batch.notes_lines:
            tried.lines = sorted(self._lines)
        return tried

    def _work(self) -> int:
        return self._steps + LIBRARY_STEPS * self._library_calls

    def _result(self, case: Case, names: dict[str, Any]) -> object:
        value = names[case.name]
        if case.arguments is None:
            return value, None, None
        args, kwargs = pickle.loads(case.arguments)
        if case.watch_printed:
            self._printed.seek(0)
            self._printed.truncate()
        return (
            value(*args, **kwargs),
            args if case.watch_arguments else None,
            self._printed.getvalue() if case.watch_printed else None,
        )

    def _outcome(self, case: Case, work: Callable[[], object]) -> int | None:
        """Its number, or None if the work gave nothing."""
        self._steps, self._library_calls, self._most_steps = 0, 0, case.most_steps
        self._most_bytes = MOST_GROWTH + 10 * len(case.arguments or b"")
        if case.seed is not None:
            seed_everything(case.seed)
        before = sys.gettrace()
        try:
            sys.settrace(self._on_call)
            try:
                value = work()
            finally:
                sys.settrace(before)
            return None if value is None else self._value(value, case)
        except (_RanAway, MemoryError, RecursionError):
            return self._number("ran away", lambda: Outcome(ran_away=True))
        except (Exception, SystemExit) as error:
            kind, trace, line = type(error).__name__, error.__traceback__, 0
            while trace:
                if trace.tb_frame.f_code.co_filename == FILE:
                    line = trace.tb_lineno
                trace = trace.tb_next
            said = str(error)[:60]
        return self._number((kind, line, said), lambda: Outcome(error=kind, line=line or 0))

    def _value(self, value: object, case: Case) -> int:
        key = pickle.dumps(value)  # far quicker than `pack`, and most values have come before
        if len(key) > case.most_bytes:
            raise _RanAway
        self._library_calls += (len(key) + len(case.arguments or b"")) // BYTES_IN_A_CALL
        return self._number(key, lambda: Outcome(pack(value, lambda _: 0)))

    def _number(self, key: object, outcome: Callable[[], Outcome]) -> int:
        if (number := hash(key)) not in self._sent:
            self._new[number] = outcome()
            self._sent.add(number)
        return number

    def _on_call(self, frame: FrameType, _event: str, _arg: object) -> Any:
        if frame.f_globals.get("__name__") == "__main__":
            return self._on_step
        self._library_calls += 1
        return None

    def _on_step(self, frame: FrameType, _event: str, _arg: object) -> Any:
        self._steps = steps = self._steps + 1
        self._lines.add(frame.f_lineno or 0)
        if steps > self._most_steps or (not steps % 16 and self._has_outgrown(frame)):
            self._steps = self._most_steps + 1
            raise _RanAway
        return self._on_step

    def _has_outgrown(self, frame: FrameType) -> bool:
        """A value that doubles on each pass would fill the memory within a few steps."""
        for value in frame.f_locals.values() if frame.f_locals is not frame.f_globals else ():
            kind = type(value)
            if kind is int:
                if value.bit_length() > 2000:
                    return True
            elif kind in (list, tuple, str) and 8 * len(value) > self._most_bytes:
                return True
        return False
