"""In every format, the public run has the checks that students were given, and no others."""

from contextlib import closing
from pathlib import Path

import pytest
from msgspec import msgpack

from autograder.formats.loading import load_assignment
from autograder.formats.protocol import Job
from autograder.sandbox.host import protection
from autograder.service.workers.worker import Worker
from autograder.service.workers.worker_config import WorkerConfig
from tests import tiny
from tests.formats.nbgrader import course as nbgrader
from tests.formats.otter import test_masters as otter
from tests.service.inbox import outcomes

pytestmark = tiny.needs_landlock
# Right only on the public cases, and loud about the hidden file.
SQUARE = "import os\nassert not os.path.exists('key.txt')\nsquare = lambda n: n * abs(n)"


def run_in_public(root, name, job):
    public = load_assignment(root, name).public_part(root)
    with closing(Worker(WorkerConfig(public, protection.choose(), (str(root),)))) as worker:
        return public, worker.grade(job)


def test_ours_holds_no_hidden_file_and_renders_no_figure(tmp_path):
    root = tiny.make_course(tmp_path, cell_seconds=20)
    drawing = "import matplotlib.pyplot as plt\nplt.plot([1, 2])\nplt.show()"
    job = Job(tiny.notebook(*tiny.RIGHT, drawing), figures=False)
    public, run = run_in_public(root, "tiny", job)
    assert all(path.startswith("assignments/") for path in public.files)
    assert outcomes(run) == {"double": ["passed"]}
    assert not run.cells[-1].error
    assert "png" not in {output.kind for output in run.cells[-1].outputs}
    (root / "assignments/tiny/test_tiny.py").unlink()
    assert load_assignment(root, "tiny").public_part(root) is None


@pytest.mark.parametrize(
    ("cells", "wanted"),
    [
        (otter.MIXED, {"q1_10": ["passed"] * 2, "q1_2": ["failed"], "cube": ["passed"]}),
        (otter.EXCEPTIONS, {"q1_10": ["passed"]}),
    ],
)
def test_otters_has_the_public_cases(tmp_path, cells, wanted):
    only_hidden = otter.question(
        "name: q9",
        "Go.",
        otter.code("z = 1  # SOLUTION"),
        otter.case("# HIDDEN\nassert square(-12)"),
    )
    otter.write(tmp_path, [*cells, *only_hidden] if "cube" in wanted else cells, otter.FILES)
    if "cube" in wanted:
        (tmp_path / "assignments/hw").mkdir(parents=True)
        (tmp_path / "assignments/hw/test_hw.py").write_text(otter.CHECK.format("two", 2))
        (tmp_path / "solutions/hw/test_hw_hidden.py").write_text(otter.CHECK.format("minus", -12))
    job = Job(tiny.notebook(SQUARE, "cube = lambda n: 8"), figures=False)
    public, run = run_in_public(tmp_path, "hw", job)
    assert outcomes(run) == wanted
    assert b"-12" not in msgpack.encode([test.source for test in public.tests.values()])


def test_nbgraders_has_the_visible_tests(tmp_path):
    all_hidden = nbgrader.graded(nbgrader.hidden("assert square(-1) == 1  # SECRET"), "t9", 1)
    nbgrader.write_sources(tmp_path / "solutions/ps", [*nbgrader.ONE, all_hidden])
    loaded = load_assignment(tmp_path, "ps")
    public, run = run_in_public(tmp_path, "ps", loaded.samples(tmp_path).solution)
    assert b"SECRET" not in msgpack.encode(public)
    shown = [question.id for question in public.assignment.questions]
    assert shown == ["one.t1", "one.t2", "one.partial", "one.quiet", "one.stderr", "two.t1"]
    assert all(outcomes(run)[each] == ["passed"] for each in shown)


def test_otters_has_the_students_seed(tmp_path):
    otter.write(tmp_path, otter.MIXED, otter.FILES)
    (tmp_path / "solutions/hw/test_hw_hidden.py").write_text(otter.CHECK.format("minus", -12))
    _, run = run_in_public(tmp_path, "hw", Job(tiny.notebook("print(rng_seed)")))
    assert tiny.printed(run.cells[0]) == "9\n"


def test_the_server_and_grade_read_a_course_alike_from_any_path(tmp_path, monkeypatch):
    tiny.make_course(tmp_path)
    otter.write(tmp_path, otter.MIXED, otter.FILES)
    nbgrader.write_sources(tmp_path / "solutions/ps", nbgrader.ONE)
    monkeypatch.chdir(tmp_path)
    for name in ("tiny", "hw", "ps"):
        assert load_assignment(Path(), name) == load_assignment(tmp_path, name)
