"""Each format's answers are found by question, alike in graded work and in an earlier term's."""

from autograder.formats.loading import load_assignment
from autograder.gradebook import assignments
from autograder.gradebook.database import open_gradebook
from autograder.service.grade_class import Batch, grade_class
from autograder.service.similarity import works
from autograder.service.similarity.listing import compare_class
from tests import tiny
from tests.formats.nbgrader import course as nbgrader
from tests.formats.otter import test_masters as otter


def answers(course, name):
    """Those of the one student, whose folder is also given as an earlier term."""
    out = course / "out"
    grade_class(Batch(course, name, [course / "in"], out, jobs=1))
    compare_class(out, name, [course / "in"])
    with open_gradebook(out) as book:
        found = works.sources(book, name, works.members(book, name))
        reader = works.Reader(book, assignments.load(book, name), found)
        graded, earlier = (
            {a.question: [part.source for part in a.parts] for a in reader.work(source).answers}
            for source in found
        )
    assert graded == earlier
    return graded


def test_ours(tmp_path):
    helper, double = "def twice(n):\n    return n + n", "def double(n):\n    return twice(n)"
    tiny.hand_in(tmp_path / "in", ann=[helper, f"{tiny.VALUE}\n{double}", tiny.QUADRUPLE])
    assert answers(tiny.make_course(tmp_path), "tiny") == {
        "value": [tiny.VALUE],
        "double": [helper, f"\n{double}"],
        "quadruple": [tiny.QUADRUPLE],
    }


def test_otters(tmp_path):
    master = otter.write(tmp_path, otter.OK_FORMAT, otter.FILES)
    given = {"q1_10": "def square(n):\n    return n**2", "q1_2": "total = 35", "why": "Because."}
    otter.hand_in(tmp_path / "in", "ann", otter.handout(tmp_path)[master.name], *given.values())
    assert answers(tmp_path, "hw") == {question: [text] for question, text in given.items()}


def test_nbgraders(tmp_path):
    nbgrader.write_sources(tmp_path / "solutions/ps")
    right, given = nbgrader.RIGHT, load_assignment(tmp_path, "ps").given
    for name in ("one.ipynb", "two.ipynb"):
        nbgrader.write(tmp_path / "in/ann" / name, nbgrader.answered(given[name], right))
    assert answers(tmp_path, "ps") == {
        "one.t1": [right["square"]],
        "one.why": [right["why"]],
        "two.t1": [right["total"]],
    }
