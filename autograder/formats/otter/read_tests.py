"""Otter's test files: loading them, and reading what they ask of a notebook."""

import ast
import builtins
import doctest
import re
import traceback
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from autograder.model.errors import Problem
from autograder.model.records import Question, Record
from autograder.notebooks.code import names_imported, parse

INERT = (
    *(ast.Module, ast.Assign, ast.Name, ast.expr_context, ast.arguments, ast.arg, ast.keyword),
    *(ast.Constant, ast.Dict, ast.List, ast.Tuple),
)


class OtterCase(Record, frozen=True):
    name: str
    points: float
    hidden: bool
    failure_message: str


class OtterTest(Record, frozen=True):
    name: str  # its question's id
    source: str  # a test file's text
    cases: tuple[OtterCase, ...]
    all_or_nothing: bool
    answers: tuple[str, ...] = ()  # the names that the student defines for it, where known


class Asked(NamedTuple):
    cases: frozenset[str]  # the code of each
    names: frozenset[str]  # those that the notebook is to define


def load_tests(zip_path: Path, sources: dict[str, str]) -> dict[str, OtterTest]:
    """Otter drops all but one of the tests that share a name. Here each goes by its file's."""
    tests = {stem: _load(zip_path, stem, source) for stem, source in sources.items()}
    while True:
        uses = Counter(test.name for test in tests.values())
        if not (namesakes := [stem for stem, test in tests.items() if uses[test.name] > 1]):
            return tests
        tests |= {stem: replace(tests[stem], name=stem) for stem in namesakes}


def files_to_load(sources: dict[str, str], data: dict[str, bytes]) -> dict[str, bytes]:
    """The data that has to be on disk while these tests load. A large table is slow to write."""
    return {} if all(map(_only_defines, sources.values())) else data


def _only_defines(source: str) -> bool:
    """Whether it is as Otter Assign writes one: literals, and functions that are not yet called."""
    if not (tree := parse(source)):
        return False
    nodes: list[ast.AST] = [tree]
    while nodes:
        match node := nodes.pop():
            case ast.FunctionDef(decorator_list=[ast.Call(ast.Name("test_case")) as decorator]):
                nodes += (node.args, *decorator.args, *decorator.keywords)
                nodes += filter(None, [node.returns])
            case ast.ImportFrom("otter.test_files", [ast.alias("test_case", None)]):
                pass
            case _ if isinstance(node, INERT):
                nodes += ast.iter_child_nodes(node)
            case _:
                return False
    return True


def with_answers(tests: dict[str, OtterTest], known: dict[str, Question]) -> dict[str, OtterTest]:
    """Where no master says so, a name is taken to answer the first test that asks for it."""
    earlier, answers = set[str](), {}
    for stem in sorted(tests, key=natural_order):
        asked = asked_by([tests[stem].source]).names
        answers[stem] = (stem in known and known[stem].defines) or tuple(sorted(asked - earlier))
        earlier |= asked
    return {stem: replace(test, answers=answers[stem]) for stem, test in tests.items()}


def natural_order(name: str) -> list[int | str]:
    """A key that puts q1_2 before q1_10."""
    return [int(part) if n % 2 else part for n, part in enumerate(re.split(r"(\d+)", name))]


def asked_by(sources: Iterable[str]) -> Asked:
    each = [_asked(source) for source in sources]
    return Asked(
        frozenset(case for one in each for case in one.cases),
        frozenset(name for one in each for name in one.names),
    )


def _load(zip_path: Path, stem: str, source: str) -> OtterTest:
    from autograder.formats.otter.in_kernel import MalformedTest, read_test

    where = f"{zip_path}: tests/{stem}.py"
    try:
        test = read_test(stem, source)
    except ModuleNotFoundError as error:
        raise Problem(f"{where} needs {error.name}. Install it here.") from error
    except MalformedTest as error:
        raise Problem(f"{where} {error} Then make the zip again.") from error
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == f"tests/{stem}.py"]
        place = f" at line {lines[-1]}" if lines else ""
        raise Problem(
            f"{where} does not load{place}: {type(error).__name__}: {error}. "
            "Mend that in the test, and make the zip again."
        ) from error
    cases = (
        OtterCase(str(case.name), case.points, bool(case.hidden), case.failure_message or "")
        for case in test.test_cases
    )
    return OtterTest(str(test.name), source, tuple(cases), bool(test.all_or_nothing))


@cache
def _asked(source: str) -> Asked:
    cases, names, code = set[str](), set[str](), []
    for node in _nodes(source):
        match node:
            case ast.Constant(value=str(text)) if ">>>" in text:
                cases.add(" ".join(text.split()))
                with suppress(ValueError):  # otter fails such a case when it is run
                    code += [each.source for each in doctest.DocTestParser().get_examples(text)]
            case ast.FunctionDef(decorator_list=[_, *_]):
                cases.add("\n".join(map(ast.unparse, node.body)))
                names |= {argument.arg for argument in node.args.args} - {"env"}
            case ast.Subscript(value=ast.Name(id="env"), slice=ast.Constant(value=str(name))):
                names.add(name)
    used, own = set[str](), names_imported(code) | set(dir(builtins))
    for node in (node for example in code for node in _nodes(example)):
        match node:
            case ast.Name(id=name, ctx=ast.Load()):
                used.add(name)
            case ast.Name(id=name) | ast.arg(arg=name) | ast.FunctionDef(name=name):
                own.add(name)
    return Asked(frozenset(cases), frozenset(names | (used - own)))


def _nodes(source: str) -> Iterable[ast.AST]:
    return ast.walk(tree) if (tree := parse(source)) else ()
