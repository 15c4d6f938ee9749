"""Where in a notebook each question is checked, for grading, plain pytest and a student's export.

A question is checked at its last `grader.check`, or at the end if it has none. If it fails there,
it is tried at the last definition of its answer, if that stands further down. If it still fails,
it is tried at the end, if code on the way may have changed the answer. The best try counts. The
definitions in between are never tried, so a list of guesses gains nothing.
"""

import ast
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from autograder.checks.nb_fixture import StudentError
from autograder.checks.observed import Mismatch
from autograder.checks.suite import Trial
from autograder.model.records import UNANSWERED, FailureKind, Question
from autograder.notebooks.code import Segment, Statement, magics, names_imported, needed_for, parse

DEFINE_UNSEEN = ("run", "store")  # magics
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
# With these a student looks at a table, and changes nothing.
ONLY_LOOK = {"head", "tail", "describe", "info", "value_counts", "unique", "nunique", "corr"}


class QuestionTry(NamedTuple):
    """One try of all of a question's checks."""

    trials: Sequence[Trial]
    place: int  # how many segments had run

    @property
    def merit(self) -> tuple[float, int, bool]:
        passed = [trial.check.points for trial in self.trials if trial.passed]
        return round(math.fsum(passed), 9), len(passed), not self.failed_with(UNANSWERED)

    def failed_with(self, kinds: Sequence[FailureKind]) -> bool:
        errors = (trial.error for trial in self.trials)
        return any(isinstance(error, Mismatch) and error.kind in kinds for error in errors)

    @property
    def lacks_a_name(self) -> bool:
        """Code further down can mend this without showing it, as an import does when run again."""
        raised = (t.error.reply.kinds for t in self.trials if isinstance(t.error, StudentError))
        is_name_error = any("NameError" in kinds[:1] for kinds in raised)
        return is_name_error or self.failed_with([FailureKind.NOT_DEFINED])


def run_and_check(
    pieces: Sequence[Segment],
    questions: Iterable[Question],
    run: Callable[[Segment], object],
    try_checks: Callable[[Question], Sequence[Trial]],
) -> dict[str, QuestionTry]:
    """Runs each segment, checks each question in its place, and gives the tries that count."""
    due = {question: first_place(pieces, question) for question in questions}
    counted: dict[str, QuestionTry] = {}
    for place in range(len(pieces) + 1):
        if place:
            run(pieces[place - 1])
        for question in [question for question in due if due[question] == place]:
            attempt = QuestionTry(try_checks(question), place)
            best = counted.setdefault(question.id, attempt)
            if attempt.merit > best.merit:
                counted[question.id] = attempt
            if not all(trial.passed for trial in attempt.trials):
                due[question] = _next_place(pieces, question, attempt)
    return counted


def first_place(pieces: Sequence[Segment], question: Question) -> int:
    """How many segments run before the question is first checked."""
    checked = (n for n, segment in enumerate(pieces, 1) if question.id in segment.checks)
    return max(checked, default=len(pieces))


def changes_below(pieces: Sequence[Segment], question: Question, place: int) -> bool:
    """Whether the code after `place` may change the answer, or anything that it calls or reads."""
    above = [statement for segment in pieces[:place] for statement in segment.statements]
    watched = set(question.defines)
    for statement in needed_for(question.defines, above):
        watched |= _effects(statement.source).reads_later
    if any(name in DEFINE_UNSEEN for each in pieces[place:] for name, _ in magics(each.source)):
        return True
    setters: set[str] = set()  # functions that assign a watched name through `global`
    for number, (statement, effects, changed) in enumerate(_changes(tuple(pieces))):
        if number >= len(above) and (
            effects.binds_anything
            or not watched.isdisjoint(changed)
            or not setters.isdisjoint(statement.uses)
        ):
            return True
        if effects.globals & watched:
            setters |= statement.binds
    return False


def changed_by(statement: Statement) -> frozenset[str]:
    """The names that it binds, or whose objects it plainly changes."""
    return statement.binds | _effects(statement.source).mutates


def drawn_on(names: Iterable[str], above: Sequence[Statement]) -> set[str]:
    """These names, and all that their values come from, also by a change in place."""
    modules = names_imported(each.source for each in above)  # `plt.plot(x)` changes no answer
    code = [each._replace(binds=each.binds | (changed_by(each) - modules)) for each in above]
    return set(names).union(*(each.uses for each in needed_for(names, code)))


def _next_place(pieces: Sequence[Segment], question: Question, failed: QuestionTry) -> int:
    """The failed try's own place, if there is no reason to try again."""
    for place in range(len(pieces), failed.place, -1):
        if any(each.binds.intersection(question.defines) for each in pieces[place - 1].statements):
            return place
    if failed.lacks_a_name or changes_below(pieces, question, failed.place):
        return len(pieces)
    return failed.place


class _Effects(NamedTuple):
    """What a statement does besides binding names."""

    reads_later: frozenset[str]  # what its functions look up when they are called
    mutates: frozenset[str]  # as in `model.fit(X, y)` or `config.tol = 0`
    globals: frozenset[str]
    imports: frozenset[str]  # if it is an import, what it imports
    binds_anything: bool


@lru_cache(maxsize=1)  # each question of a notebook asks
def _changes(pieces: tuple[Segment, ...]) -> list[tuple[Statement, _Effects, set[str]]]:
    """Each statement, with the names that it changes."""
    found = []
    imports: dict[str, frozenset[str]] = {}
    for statement in (each for segment in pieces for each in segment.statements):
        effects = _effects(statement.source)
        # Importing the same thing again changes nothing, and nor does `plt.show()`.
        bound = {n for n in statement.binds if not imports.get(n, frozenset()) & effects.imports}
        found.append((statement, effects, bound | (effects.mutates - imports.keys())))
        for name in bound:
            imports.pop(name, None)
        imports |= dict.fromkeys(bound if effects.imports else (), effects.imports)
    return found


@lru_cache(maxsize=4096)
def _effects(source: str) -> _Effects:
    tree = parse(source) or ast.Module([], [])
    nodes = list(ast.walk(tree))
    imports = [node for node in tree.body if isinstance(node, ast.Import | ast.ImportFrom)]
    return _Effects(
        frozenset(name for n in nodes if isinstance(n, FUNCTIONS) for name in _free_names(n)),
        frozenset(_mutated(tree)),
        frozenset(name for n in nodes if isinstance(n, ast.Global) for name in n.names),
        frozenset(map(ast.dump, imports)),
        any(isinstance(node, ast.alias) and node.name == "*" for node in nodes),
    )


def _free_names(function: ast.AST) -> set[str]:
    nodes = list(ast.walk(function))
    names = [node for node in nodes if isinstance(node, ast.Name)]
    own = {node.arg for node in nodes if isinstance(node, ast.arg)}
    own |= {node.id for node in names if isinstance(node.ctx, ast.Store)}
    own -= {name for node in nodes if isinstance(node, ast.Global) for name in node.names}
    return {node.id for node in names} - own


def _mutated(tree: ast.AST) -> Iterator[str]:
    nodes = [tree]
    while nodes:
        match node := nodes.pop():
            case ast.Expr(ast.Call(ast.Attribute() as target)) if target.attr not in ONLY_LOOK:
                yield from _owner(target)
            case ast.Attribute(ctx=ast.Store()) | ast.Subscript(ctx=ast.Store() | ast.Del()):
                yield from _owner(node)
            case ast.Name(ctx=ast.Del()):
                yield node.id
            case _ if not isinstance(node, FUNCTIONS):
                nodes.extend(ast.iter_child_nodes(node))


def _owner(node: ast.expr) -> Iterator[str]:
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    if isinstance(node, ast.Name):
        yield node.id
