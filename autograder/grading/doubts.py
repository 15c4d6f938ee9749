"""Finds where a run may have lost points to the grader's surroundings, not to a wrong answer."""

import ast
import builtins
import re
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from importlib.metadata import version
from importlib.util import find_spec
from itertools import chain
from pathlib import PurePosixPath

from msgspec.structs import replace

from autograder.grading.feedback.locate_in_cells import MISSING_MODULE_NOTE
from autograder.model.records import Doubt, Notebook, Run, Why
from autograder.notebooks.code import (
    Statement,
    bound_by,
    magics,
    needed_for,
    parse,
    segments,
    statements,
)
from autograder.notebooks.plot_cells import plot_name
from autograder.sandbox.host.session import Session
from autograder.sandbox.messages import (
    ANY_NAME,
    LOOKS_FOR_FILES,
    ON_ANOTHER_MACHINE,
    Obstacle,
    RunCell,
)

# From Python 3.12, an f-string's braces may hold its own quote or a backslash.
NEWER_F_STRING = re.compile(
    r"""\b(?:r?f|fr)(['"])(?:(?!\1).)*\{(?:(?!\1)[^{}\n])*(?:\1|\\)[^{}\n]*\}""", re.IGNORECASE
)
IMPORTS_BY_NAME = ("import_module", "__import__", "find_spec")
MAY_IMPORT = re.compile("|".join(("import", *IMPORTS_BY_NAME)))
MAX_CAUSES_SHOWN = 3

NamesChecked = Callable[[Sequence[str]], set[str]]  # from questions to the names that they read


def lost_questions(run: Run) -> list[str]:
    return [
        result.id
        for result in run.questions
        if any(check.outcome != "passed" for check in result.checks)
        and any(check.points for check in result.checks)
    ]


def with_obstacles(
    run: Run, notebook: Notebook, session: Session, names_checked: NamesChecked, *, paths: bool
) -> Run:
    """Adds a doubt if a wrong answer depends on something that the grader could not do."""
    met = [obstacle for ran in session.history for obstacle in ran.obstacles]
    modules = sorted({obstacle.module for obstacle in met if obstacle.module})
    notes = [MISSING_MODULE_NOTE.format(module) for module in modules]
    causes = _causes(run, met, notebook, session, names_checked, paths)
    in_calls = session.met_in_calls if lost_questions(run) else []
    doubts = run.doubts
    if causes or in_calls:
        # What a checked function raised may spell out a hidden input, so only staff see it.
        told = _sentences(causes) or "A function of yours could not be run here."
        notes.append(f"{told} Staff will look at whether that cost you points.")
        said = _sentences([*causes, *in_calls])
        text = f"Points may have been lost to what the grader cannot do. {said}"
        doubts = (*doubts, Doubt(Why.PASSED_OVER, text))
    return replace(run, notes=tuple(dict.fromkeys((*run.notes, *notes))), doubts=doubts)


def _causes(
    run: Run,
    met: Sequence[Obstacle],
    notebook: Notebook,
    session: Session,
    names_checked: NamesChecked,
    paths: bool,
) -> list[Obstacle]:
    """The obstacles from which values flow to an answer that lost points."""
    if not (lost := lost_questions(run)):
        return []
    code = [statement for segment in segments(notebook) for statement in segment.statements]
    names = names_checked(lost)
    for drawn in [result for result in run.questions if plot_name(result.id) in names]:
        names = (names - {plot_name(drawn.id)}).union(*(s.uses for s in statements(drawn.answer)))
    needed = needed_for(names, code)
    names = names.union(*(statement.uses for statement in needed))
    if names.difference(vars(builtins), *(statement.binds for statement in code)):
        names.add(ANY_NAME)
    every = (*met, *_cells_cut_short(met, session, code))
    causes = [obstacle for obstacle in every if names.intersection(obstacle.names)]
    paths = paths or any("try:" in each.source for each in needed)
    return causes or list(_seen_in_code(needed, names, session.files, paths=paths))


def with_replaced_files(
    run: Run, notebook: Notebook, own: Mapping[str, bytes], supplied: Mapping[str, bytes]
) -> Run:
    """Says which of the student's files gave way to the course's, and doubts any lost points."""
    replaced = [
        path
        for path in sorted(own.keys() & supplied.keys())
        if own[path].rstrip().splitlines() != supplied[path].rstrip().splitlines()
        # Jupyter changes a notebook that is only opened.
        and (not path.endswith(".ipynb") or _is_run_by(notebook, path))
    ]
    if not replaced or not run.questions:
        return run
    files = ", ".join(replaced)
    note = f"Your copy of {files} differs from the course's. The course's was used for grading."
    text = f"Their {files} differs from the course's, which was used, and points were lost."
    doubts = (Doubt(Why.FILE_REPLACED, text),) if lost_questions(run) else ()
    return replace(run, notes=(*run.notes, note), doubts=(*run.doubts, *doubts))


def _is_run_by(notebook: Notebook, path: str) -> bool:
    used = (
        magic for cell in notebook.cells if cell.kind == "code" for magic in magics(cell.source)
    )
    return any(name == "run" and PurePosixPath(path).stem in rest for name, rest in used)


def _cells_cut_short(
    met: Sequence[Obstacle], session: Session, code: Sequence[Statement]
) -> list[Obstacle]:
    """An error in code that depends on an obstacle loses the rest of its cell to that obstacle."""
    known = list(met)
    for ran in session.history:
        if not ran.error or not isinstance(ran.request, RunCell):
            continue
        if ran.error.kind == "SyntaxError" and _needs_a_newer_python(ran.request, ran.error.line):
            reason = "the grader's Python is too old for that f-string"
            words = tuple(re.findall(r"\w+", ran.request.source))
            known.append(Obstacle(reason, ran.request.number, ran.error.line, words))
            continue
        parts, line = statements(ran.request.source), (ran.error.line or 0) - ran.request.first_line
        start = max((i for i, part in enumerate(parts) if part.line <= line + 1), default=0)
        names = {name for part in parts[start : start + 1] for name in part.uses}
        needed = [*parts[start : start + 1], *needed_for(names, code)]
        names = names.union(*(statement.uses for statement in needed))
        reported = (each for each in known if names.intersection(each.names))
        unseen = _seen_in_code(needed, names, session.files, paths=False)
        if cause := next(chain(reported, unseen), None):
            lost = tuple(name for part in parts[start:] for name in part.binds)
            known.append(replace(cause, names=lost))
    return known[len(met) :]


def _needs_a_newer_python(cell: RunCell, line: int | None) -> bool:
    lines = enumerate(cell.source.split("\n"), cell.first_line)
    failed = next((text[:1000] for number, text in lines if number == line), "")
    return sys.version_info < (3, 12) and bool(NEWER_F_STRING.search(failed))


def _seen_in_code(
    needed: Sequence[Statement], names: set[str], files: Mapping[str, bytes], *, paths: bool
) -> Iterator[Obstacle]:
    """What fails out of sight: under the student's own `try`, or inside one of otter's tests."""
    here = {part.removesuffix(".py") for path in files for part in path.split("/")}
    looks = any(LOOKS_FOR_FILES.search(statement.source) for statement in needed)
    uses_pandas = any("pandas" in statement.source for statement in needed)
    suspects = (s for s in needed if looks or paths or uses_pandas or MAY_IMPORT.search(s.source))
    for tree in filter(None, (parse(statement.source) for statement in suspects)):
        for node in ast.walk(tree):
            if isinstance(node, ast.Import | ast.ImportFrom):
                for alias in node.names:
                    top = (getattr(node, "module", None) or alias.name).partition(".")[0]
                    is_used = not isinstance(tree.body[0], ast.Try) or names & {*bound_by(alias)}
                    is_hidden = node not in tree.body  # otherwise the kernel has reported it
                    if is_used and is_hidden and top not in here and not _is_installed(top):
                        yield Obstacle(f"the grader does not have {top}")
            elif uses_pandas and _changes_a_column_in_two_steps(node):
                yield Obstacle("the grader's pandas changes only a copy of that column")
            elif isinstance(node, ast.Call):
                for top in _imported_by_name(node, needed):
                    if top not in here and not _is_installed(top):
                        yield Obstacle(f"the grader does not have {top}")
            elif isinstance(node, ast.Constant) and isinstance(node.value, str):
                name = re.split(r"[/\\]", node.value)[-1].removesuffix(".py")
                if ON_ANOTHER_MACHINE.match(node.value) and (looks or (paths and name not in here)):
                    yield Obstacle(f"the grader cannot reach {node.value[:200]}")


def _changes_a_column_in_two_steps(node: ast.AST) -> bool:
    """`table["a"][0] = 1` changed the table before pandas 3, and now does nothing."""
    match node:
        case ast.Subscript(column, ctx=ast.Store()):
            pass
        case ast.Call(ast.Attribute(column), keywords=words):
            if not any(word.arg == "inplace" for word in words):
                return False
        case _:
            return False
    match column:
        case ast.Subscript(slice=ast.Constant(str())):
            return _is_installed("pandas") and int(version("pandas").partition(".")[0]) >= 3
    return False


def _imported_by_name(call: ast.Call, needed: Sequence[Statement]) -> Iterator[str]:
    """The libraries that this call may import. A name in a variable may be any string nearby."""
    function = getattr(call.func, "attr", None) or getattr(call.func, "id", "")
    if function not in IMPORTS_BY_NAME or not call.args:
        return
    is_spelt_out = isinstance(call.args[0], ast.Constant)
    trees = call.args[:1] if is_spelt_out else [parse(each.source) for each in needed]
    for node in (node for tree in trees if tree for node in ast.walk(tree)):
        text = node.value if isinstance(node, ast.Constant) else None
        if isinstance(text, str) and (top := text.partition(".")[0][:200]).isidentifier():
            yield top


@cache
def _is_installed(top: str) -> bool:
    """Nothing is imported to find out. The kernel stands in for Colab's `google`."""
    return top == "google" or top in sys.modules or find_spec(top) is not None


def _sentences(obstacles: Sequence[Obstacle]) -> str:
    return " ".join(list(dict.fromkeys(map(_sentence, obstacles)))[:MAX_CAUSES_SHOWN])


def _sentence(obstacle: Obstacle) -> str:
    place = f"Line {obstacle.line} of cell {obstacle.cell}" if obstacle.cell else "Some code"
    return f"{place} could not be run, as {obstacle.reason}."
