"""A score follows what an answer does: not its text, its neighbours, its turn or its worker."""

import ast
import random
from contextlib import contextmanager
from functools import partial
from itertools import islice

import pytest

from autograder.authoring.synthetic import solved, synthetic_class, with_cell
from autograder.formats.native.course import load_native
from autograder.formats.protocol import Job
from autograder.model.records import Cell, Notebook
from autograder.sandbox.host import protection
from autograder.service.workers.pool import open_pool
from autograder.service.workers.worker_config import WorkerConfig
from tests.tiny import REPOSITORY, scores

# Right on about half of all inputs, so that any change of inputs shows in the score.
BY_LUCK = {
    "solve_any": "def solve_system(A, b):\n    return np.linalg.pinv(A) @ b * (b[0] > -3)",
    "family": "def solution_2x3(t):\n    return [t, 2 - t + (t > 5.5), t]",
}
UNRELATED = [
    "spare = np.random.rand(7)",
    "np.random.seed(3)",
    "import math, random\nprint(random.random())",
    "1 / 0",
    "def unused(A, b):\n    return A",
    "this is no Python",
    "import matplotlib.pyplot as plt\nplt.plot([1, 2])",
]


@pytest.fixture(scope="module")
def package():
    return load_native(REPOSITORY, "linear_systems")


@pytest.fixture(scope="module")
def notebooks(package):
    return [solved(package, BY_LUCK), *islice(synthetic_class(package, seed=11), 4)]


@contextmanager
def pool_for(loaded, size):
    with open_pool(size) as pool:
        yield partial(pool.grade, WorkerConfig(loaded, protection.choose(), (str(REPOSITORY),)))


def graded(pool, notebooks, order=None):
    jobs = [(n, Job(notebooks[n])) for n in order or range(len(notebooks))]
    return {n: scores(run) for n, run in pool(jobs)}


@pytest.fixture(scope="module")
def pool(package):
    with pool_for(package, 1) as pool:
        yield pool


@pytest.fixture(scope="module")
def expected(pool, notebooks):
    found = graded(pool, notebooks)
    assert len({sum(each.values()) for each in found.values()}) > 2
    return found


def each_cell(notebook, change):
    cells = (Cell("code", change(c.source)) if c.kind == "code" else c for c in notebook.cells)
    return Notebook(tuple(cells), notebook.assignment)


def with_comments(notebook, chance):
    remarks = ["x_2x2 = 0", "grader.check('family')", "`None`", "def solve_system(A, b):"]
    return each_cell(
        notebook, lambda code: f"# {chance.random()}\n{code}\n# {chance.choice(remarks)}"
    )


def with_other_local_names(notebook, chance):
    def renamed(code):
        tree = ast.parse(code)
        for function in (node for node in tree.body if isinstance(node, ast.FunctionDef)):
            names = [node for node in ast.walk(function) if isinstance(node, ast.Name)]
            arguments = [node for node in ast.walk(function) if isinstance(node, ast.arg)]
            own = {n.id for n in names if isinstance(n.ctx, ast.Store)} | {a.arg for a in arguments}
            new = {name: f"{name}_{chance.randrange(99)}" for name in sorted(own)}
            for name in names:
                name.id = new.get(name.id, name.id)
            for argument in arguments:
                argument.arg = new[argument.arg]
        return ast.unparse(tree)

    return each_cell(notebook, renamed)


def with_unrelated_cells(notebook, chance):
    for source in UNRELATED:
        notebook = with_cell(notebook, chance.randrange(len(notebook.cells) + 1), source)
    return notebook


@pytest.mark.parametrize("change", [with_comments, with_other_local_names, with_unrelated_cells])
@pytest.mark.parametrize("seed", [1, 2])
def test_an_edit_that_changes_no_answer_changes_no_score(pool, notebooks, expected, change, seed):
    chance = random.Random(seed)
    edited = [change(notebook, chance) for notebook in notebooks]
    assert all(a.code_digest != b.code_digest for a, b in zip(edited, notebooks, strict=True))
    assert graded(pool, edited) == expected


@pytest.mark.parametrize("workers", [1, 3])
def test_nor_does_the_order_or_the_number_of_workers(package, notebooks, expected, workers):
    order = random.Random(workers).sample(range(len(notebooks)), len(notebooks))
    with pool_for(package, workers) as pool:
        assert graded(pool, notebooks, order) == expected


def test_a_question_scores_the_same_in_an_assignment_that_includes_it(notebooks, expected):
    lab = load_native(REPOSITORY, "lab")
    with pool_for(lab, 1) as pool:
        assert expected[0].items() <= graded(pool, notebooks[:1])[0].items()
