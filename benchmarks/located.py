"""How many wrong answers have their faulty line found, with no known answers to go by.

    python benchmarks/located.py programs FOLDER... [--shape cases|loop] [--every N] [--direct]
    python benchmarks/located.py course [ASSIGNMENT]... [--every N]

A FOLDER is one question in the layout of the Refactory data set (Hu et al., ASE 2019):
code/reference/reference.py, code/wrong/*.py, perhaps code/global.py, and calls in ans/input_*.txt.
`course` takes the shipped course's own wrong answers, with answers.md hidden.
"""

import ast
import csv
import json
import resource
import shutil
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import click
from common import COURSE, seconds, tool

from autograder.authoring.verification import cases
from autograder.checks.observed import Observation
from autograder.formats.native.course import load_native
from autograder.formats.protocol import Job
from autograder.grading.answer_key import KnownAnswer
from autograder.grading.repair.cases import Marker, fit_to_answer, goals
from autograder.grading.repair.search import Search
from autograder.model.records import Cell, Notebook
from autograder.notebooks.writer import to_file
from autograder.probe.screening import Screen
from autograder.sandbox.host import protection
from autograder.service.workers.worker import Worker
from autograder.service.workers.worker_config import WorkerConfig

PARTS = ("gaussians", "linear_systems", "pseudoinverse", "regression", "polyfit")
IMPORTS = "import numpy as np\nimport matplotlib.pyplot as plt"  # as every starter has
CHECKS = """
import pytest
from autograder.checks import check

CALLS, GIVEN = {calls!r}, {{}}
exec({given!r}, GIVEN)

def run(call, names):
    return eval(call, GIVEN | {{name: getattr(names, name) for name in {names!r} if name in call}})
"""
SHAPES = {
    "cases": """
@check("task", points=1)
@pytest.mark.parametrize("call", CALLS)
def test_call(nb, solution, call):
    assert run(call, nb) == run(call, solution)
""",
    "loop": """
@check("task", points=1)
def test_calls(nb, solution):
    for call in CALLS:
        assert run(call, nb) == run(call, solution)
""",
}


class Task:
    def __init__(self, folder: Path, every: int) -> None:
        self.solution = (folder / "code/reference/reference.py").read_text().strip()
        shared = folder / "code/global.py"
        self.given = shared.read_text() if shared.exists() else ""
        self.calls = [path.read_text().strip() for path in sorted(folder.glob("ans/input_*"))]
        defined = (n.name for n in ast.parse(self.solution).body if isinstance(n, ast.FunctionDef))
        self.names = [name for name in defined if any(name in call for call in self.calls)]
        files = sorted(folder.glob("code/wrong/*.py"))[::every]
        self.programs = {path.stem: path.read_text() for path in files}

    def write(self, root: Path, shape: str) -> None:
        master = (
            Cell("code", self.given),
            Cell("raw", f"# BEGIN QUESTION\nname: task\npoints: 1\ndefines: {self.names}"),
            Cell("markdown", "### Task"),
            Cell("raw", "# BEGIN SOLUTION"),
            Cell("code", f"# BEGIN SOLUTION\n{self.solution}\n# END SOLUTION"),
            Cell("raw", "# END SOLUTION"),
            Cell("raw", "# END QUESTION"),
        )
        checks = CHECKS.format(calls=self.calls, names=self.names, given=self.given) + SHAPES[shape]
        files = {
            "otter_config.json": json.dumps({"seed": 7, "show_hidden": True}).encode(),
            "solutions/task/task.ipynb": to_file(Notebook(master)),
            "solutions/task/test_task.py": checks.encode(),
        }
        for name, program in self.programs.items():
            cells = Cell("code", self.given), Cell("code", program)
            files[f"class/{name}.ipynb"] = to_file(Notebook(cells))
        for name, content in files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_bytes(content)


def graded(task: Task, shape: str, root: Path) -> str:
    task.write(root, shape)
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds(tool("autograder"), "grade", "task", "class", "--cell-timeout", 1, cwd=root)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    with (root / "grading/task/mistakes.csv").open(encoding="utf-8-sig", newline="") as sheet:
        rows = list(csv.DictReader(sheet))
    located, groups = sum(bool(row["fix"]) for row in rows), len({row["group"] for row in rows})
    return (
        f"{share(located, len(rows))}, {groups} groups, {len(rows) / groups:.1f} to a group, "
        f"{cpu / len(rows):.2f} s of CPU a failure for the whole of `grade`"
    )


def searched(task: Task, show: bool) -> str:
    """The search alone, in this process and with no sandbox."""
    given: dict[str, object] = {"__name__": "__main__"}
    exec(task.given, given)
    solution, seen = dict(given), []
    exec(task.solution, solution)
    for call in task.calls:
        spies = {
            name: lambda *args, name=name: seen.append(Observation(name, None, args))
            for name in task.names
        }
        eval(call, given | spies)
    found = goals([(0, None, seen)], solution)
    tries, keys, began = [], Counter[str](), time.process_time()
    for name, program in task.programs.items():
        marker = Marker(found, Screen(given).run)
        fit_to_answer(marker, program + "\n", {0})
        if marker.goals:
            search = Search(marker)
            chain = next(search.fixes(program + "\n"), None)
            tries.append(search.tries)
            keys.update([chain.key] if chain else [])
            if show:
                kinds = [edit.kind for edit in chain.edits] if chain else f"\n{program.strip()}"
                click.echo(f"# {name} {search.tries:.0f} {kinds}")
    return (
        f"{share(keys.total(), len(tries))}, {len(keys)} fixes, {sum(tries) / len(tries):.0f} "
        f"tries and {(time.process_time() - began) / len(tries):.2f} s of CPU a failure"
    )


def share(located: int, failures: int) -> str:
    return f"{located} of {failures} located ({located / failures:.0%})"


@click.group(help=__doc__)
def main() -> None:
    pass


@main.command()
@click.argument("folders", nargs=-1, type=click.Path(exists=True, path_type=Path))
@click.option("--shape", type=click.Choice(list(SHAPES)), default="cases")
@click.option("--every", default=1, help="Take only every Nth program.")
@click.option("--direct", is_flag=True, help="Count tries, with no sandbox: for trusted programs.")
@click.option("--show", is_flag=True, help="With --direct, list each program's result.")
@click.option("--keep", type=click.Path(path_type=Path), help="A folder for the reports.")
def programs(
    folders: tuple[Path, ...], shape: str, every: int, direct: bool, show: bool, keep: Path | None
) -> None:
    for folder in folders:
        task = Task(folder, every)
        with TemporaryDirectory() as temporary:
            root = (keep or Path(temporary)) / folder.name
            click.echo(
                f"{folder.name}: {searched(task, show) if direct else graded(task, shape, root)}"
            )


def wrong_answers(name: str) -> Iterator[tuple[KnownAnswer, Job]]:
    for case in cases(load_native(COURSE, name), Notebook(()), 1):
        known = case.expected.get(case.job.only)
        if isinstance(known, KnownAnswer) and known.kind == "wrong":
            cells = (Cell("code", IMPORTS), *case.job.notebook.cells)
            yield known, Job(Notebook(cells), seed=case.job.seed, only=case.job.only)


@main.command()
@click.argument("assignments", nargs=-1)
@click.option("--every", default=1, help="Take only every Nth answer.")
@click.option("--show", is_flag=True, help="List the answers that are not located.")
def course(assignments: tuple[str, ...], every: int, show: bool) -> None:
    found = Counter[bool]()
    with TemporaryDirectory() as temporary:
        root = Path(temporary)
        shutil.copy(COURSE / "otter_config.json", root)
        for part in ("assignments", "solutions"):
            shutil.copytree(COURSE / part, root / part, ignore=shutil.ignore_patterns("answers.md"))
        for name in assignments or PARTS:
            config = WorkerConfig(load_native(root, name), protection.choose(), (str(root),))
            own = Counter[bool]()
            with closing(Worker(config)) as worker:
                for known, job in list(wrong_answers(name))[::every]:
                    located = any(result.repair for result in worker.grade(job).questions)
                    own[located] += 1
                    if show and not located:
                        click.echo(f"# {known.question}: {known.name}\n{known.source}")
            click.echo(f"{name}: {share(own[True], own.total())}")
            found += own
    click.echo(f"course: {share(found[True], found.total())}")


if __name__ == "__main__":
    main()
