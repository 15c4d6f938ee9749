"""The master and the known wrong answers, run in this process. They are the author's own code."""

import copy
import io
import linecache
import os
import sys
import warnings
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, nullcontext, redirect_stderr, redirect_stdout
from difflib import get_close_matches
from functools import cache, wraps
from types import CodeType, FunctionType, ModuleType
from typing import Any

from autograder.checks.fixtures import notebook_seed
from autograder.checks.nb_fixture import Exchange
from autograder.checks.observed import observations
from autograder.checks.suite import Check, Trial
from autograder.grading.answer_key import KnownAnswer, Step
from autograder.model.errors import Problem
from autograder.model.records import Question
from autograder.notebooks.plot_cells import plot_name
from autograder.probe.cell_plots import CellPlots, is_drawn
from autograder.probe.link import Reply
from autograder.probe.namespace import Answers, describe
from autograder.probe.own_variables import own_variables
from autograder.probe.pandas_display import print_as_in_jupyter
from autograder.probe.seeding import seed_everything
from autograder.probe.wire import is_array_or_table
from autograder.sandbox.messages import NOTEBOOK_SEED

Namespace = dict[str, Any]


class WrongAnswer:
    def __init__(
        self,
        known: KnownAnswer,
        namespace: Namespace,
        plots: Sequence[str] = (),
        seed: int = NOTEBOOK_SEED,
    ) -> None:
        self.known = known
        self.namespace = namespace
        seed_everything(seed)
        with _drawing(CellPlots(), plots, namespace):
            self.error = _run(known.source, namespace)  # the type's name and the message
        self._replied: dict[tuple[Check, int], list[Exchange]] = {}  # by check and seed

    def has_met(self, trial: Trial) -> bool:
        return (trial.check, trial.seed) in self._replied

    def replies(self, trial: Trial) -> Generator[Reply, None, None]:
        """Its reply to each request of the trial. A class is asked the same, so they are kept."""
        assert trial.conversation
        requests = [exchange.request for exchange in trial.conversation.exchanges]
        key = trial.check, trial.seed
        kept = [] if trial.conversation.passed_functions else self._replied.get(key, [])
        given = 0
        for request, exchange in zip(requests, kept, strict=False):
            if request != exchange.request:
                break
            yield exchange.reply
            given += 1
        if given == len(requests):
            return
        # A request may use a handle from an earlier one, so all are made again.
        seed_everything(notebook_seed(trial.check.item))
        conversation = trial.conversation
        kept = self._replied[key] = []
        has_state = conversation.stand_ins.has_objects or any(r.context for r in requests)
        with (
            own_variables(self.namespace) if has_state else nullcontext(),
            closing(Answers(self.namespace)) as link,
        ):
            for request in requests:
                kept.append(Exchange(request, link.ask(request, conversation.answer_callback)))
                if len(kept) > given:
                    yield kept[-1].reply


class Solution:
    """The `solution` fixture. It hands out copies, so no check can spoil it for the next."""

    def __init__(self, namespace: Namespace) -> None:
        self.__namespace = namespace

    def __repr__(self) -> str:
        return "solution"

    def __getattr__(self, name: str) -> Any:
        if name not in self.__namespace:
            raise AttributeError(f"the master notebook has no '{name}' by this question")
        value = self.__namespace[name]
        if isinstance(value, FunctionType):
            return _on_first_inputs(name, value)
        return value if isinstance(value, ModuleType) else copy.deepcopy(value)


def _on_first_inputs(name: str, function: FunctionType) -> Any:
    """The solution gets the inputs that the student's function got, even if that changed them."""

    @wraps(function)
    def solve(*args: Any, **kwargs: Any) -> Any:
        calls = (seen for seen in reversed(observations.get([])) if seen.name == name)
        seen = next((each for each in calls if each.args is not None), None)
        if seen and seen.changed:
            first = dict(
                zip(map(id, seen.given), (*(seen.args or ()), *seen.kwargs.values()), strict=True)
            )

            def as_given(value: Any) -> Any:
                is_data = isinstance(value, list | tuple | dict | set) or is_array_or_table(value)
                return copy.deepcopy(first[id(value)]) if is_data and id(value) in first else value

            args = tuple(map(as_given, args))
            kwargs = {key: as_given(value) for key, value in kwargs.items()}
        return function(*args, **kwargs)

    return solve


class Reference:
    def __init__(
        self,
        questions: Sequence[Question],
        steps: Sequence[Step],
        answers: Sequence[KnownAnswer],
        if_not_found: Mapping[str, str],
    ) -> None:
        """Runs the steps. `if_not_found` holds advice, by the name of a file that they may miss."""
        if matplotlib := sys.modules.get("matplotlib"):
            matplotlib.use("agg")
        else:
            os.environ["MPLBACKEND"] = "agg"
        print_as_in_jupyter()
        self._answers = answers
        self._before: dict[str, Namespace] = {}
        self._after: dict[str, Namespace] = {}
        self.wrong_answers = cache(self._wrong_answers)
        defines = {question.id: question.defines for question in questions}
        namespace: Namespace = {"__name__": "__main__"}
        seed_everything(NOTEBOOK_SEED)
        self._plots = {q.id: [plot_name(q.id)] for q in questions if q.plot}
        plots = CellPlots()
        for step in steps:
            if step.is_answer and step.question not in self._before:
                self._before[step.question] = _snapshot(namespace)
            names = self._plots.get(step.question, []) if step.is_answer else []
            with _drawing(plots, names, namespace):
                error = _run(step.source, namespace)
            if error:
                cause = ": ".join(error)
                if error[0] == "FileNotFoundError":
                    cause += next((f"\n{say}" for n, say in if_not_found.items() if n in cause), "")
                raise Problem(f"{step.place}: the solution fails here with {cause}")
            if step.question:
                self._after[step.question] = _snapshot(namespace, defines[step.question])
        for question, namespace in self._after.items():
            place = next(s.place for s in reversed(steps) if s.question == question)
            _check_defined(defines[question], namespace, f"{place}: the question '{question}'")
            if not all(is_drawn(namespace.get(name, [])) for name in self._plots.get(question, ())):
                raise Problem(
                    f"{place}: '{question}' has `plot: true`, but its solution draws nothing."
                )

    def solution(self, question: str) -> Solution:
        return Solution(self._after[question])

    def names(self, question: str) -> Mapping[str, Any]:
        """The master's own objects, as they stood after this question. Do not change them."""
        return self._after[question]

    @contextmanager
    def link(self, question: str, seed: int) -> Iterator[Answers]:
        """To the solution, as if it were a student's notebook."""
        seed_everything(seed)
        namespace = self._after[question]
        with own_variables(namespace), closing(Answers(namespace)) as answers:
            yield answers

    def hint(self, question: str, mistake: str) -> str:
        wrong = (a for a in self._answers if a.kind == "wrong" and a.question == question)
        return next((answer.framed_hint for answer in wrong if answer.name == mistake), "")

    def above(self, known: KnownAnswer) -> Namespace:
        """The master's names as they stood before its own answer, for this one to run in."""
        before = self._before[known.question]
        return _snapshot(before, tuple(name for name in before if name in known.source))

    def _wrong_answers(self, question: str) -> list[WrongAnswer]:
        wrong = (a for a in self._answers if a.kind == "wrong" and a.question == question)
        return [
            WrongAnswer(known, self.above(known), self._plots.get(question, ())) for known in wrong
        ]


def _check_defined(names: tuple[str, ...], namespace: Namespace, where: str) -> None:
    for name in names:
        if name not in namespace:
            close = get_close_matches(name, namespace, n=1)
            advice = f"Did you mean '{close[0]}'?" if close else "Correct one or the other."
            raise Problem(
                f"{where} has '{name}' in `defines`, but its solution does not define it. {advice}"
            )


def _snapshot(namespace: Namespace, copied: tuple[str, ...] = ()) -> Namespace:
    """A namespace that later cells cannot change, and in which its own functions look up names."""
    snapshot = dict(namespace)
    for name, value in namespace.items():
        if isinstance(value, FunctionType) and value.__globals__ is namespace:
            code, defaults, closure = value.__code__, value.__defaults__, value.__closure__
            snapshot[name] = FunctionType(code, snapshot, name, defaults, closure)
            snapshot[name].__kwdefaults__ = value.__kwdefaults__
            snapshot[name].__annotations__ = value.__annotations__
            snapshot[name].__doc__ = value.__doc__
            vars(snapshot[name]).update(vars(value))
        elif name in copied and not isinstance(value, ModuleType):
            snapshot[name] = copy.deepcopy(value)
    return snapshot


@contextmanager
def _drawing(plots: CellPlots, names: Sequence[str], namespace: Namespace) -> Iterator[None]:
    if not names:
        yield
        return
    from autograder.probe.matplotlib_internals import drawing_unseen

    with drawing_unseen(), plots.recording(names, namespace):
        yield


def _run(source: str, namespace: Namespace) -> tuple[str, str] | None:
    try:
        with (
            redirect_stdout(io.StringIO()),
            redirect_stderr(io.StringIO()),
            warnings.catch_warnings(action="ignore"),
        ):
            try:
                namespace.setdefault("display", print)
                exec(_compiled(source), namespace)
            except SyntaxError:
                exec(_compiled(_without_magics(source, namespace)), namespace)
    except Exception as error:
        return type(error).__name__, describe(error)
    finally:
        if pyplot := sys.modules.get("matplotlib.pyplot"):
            pyplot.close("all")
    return None


def _compiled(source: str) -> CodeType:
    """Under a name by which `inspect` finds its text."""
    name = f"<master {hash(source):x}>"
    linecache.cache[name] = len(source), None, f"{source}\n".splitlines(keepends=True), name
    return compile(source, name, "exec")


def _without_magics(source: str, namespace: Namespace) -> str:
    from IPython.core.interactiveshell import InteractiveShell
    from traitlets.config import Config

    shell = InteractiveShell(config=Config(HistoryManager={"enabled": False}), user_ns=namespace)
    for magic in ("matplotlib", "pip", "conda"):
        shell.register_magic_function(lambda _line: None, magic_name=magic)
    return str(shell.transform_cell(source))
