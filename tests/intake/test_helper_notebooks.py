import pytest
from msgspec.structs import replace

from autograder.gradebook import submissions
from autograder.model.records import Why
from autograder.model.students import Sighting, Submission
from tests.intake.handins import answer, notebook, zipped

MAIN = notebook("x_2x2 = 1", "%run ./tools.ipynb")
TOOLS = notebook("def is_inverse(A, B): return True")
FILES = {"systems.ipynb": MAIN, "tools.ipynb": TOOLS, "proof.png": b"picture"}


@pytest.mark.parametrize("given", ["ann", "ann.zip", "subs"])
@pytest.mark.parametrize("name", ["systems.ipynb", "ann_systems.ipynb"])
def test_other_notebooks_and_pictures_are_kept_as_one_students(course, given, name):
    files = {name: MAIN, "tools.ipynb": TOOLS, "proof.png": b"picture"}
    course.write(files, "ann")
    course.write(files, "subs/ann")
    course.write({"ann.zip": zipped(files)})
    course.take(given)
    assert course.answers == {"ann": 1}
    assert course.files("ann") == {"tools.ipynb": TOOLS, "proof.png": b"picture"}
    assert course.entries["ann"].submission.doubts == ()


@pytest.mark.parametrize(
    "line",
    [
        "%run -i 'tools.ipynb'",
        "%run tools",
        "%%capture\n%run tools",
        "import import_ipynb\nfrom tools import *",
    ],
)
def test_a_helper_with_more_answers_is_not_graded_in_its_mains_place(course, line):
    tools = notebook("x_2x2 = 2", "is_inverse = 3")
    course.hand_in({"systems.ipynb": notebook("1", line), "tools.ipynb": tools}, "ann")
    assert course.answers == {"ann": 1}


def test_a_scratch_notebook_that_runs_the_work_is_not_the_work(course):
    course.hand_in({"systems.ipynb": answer(1), "try.ipynb": notebook("%run systems")}, "ann")
    assert course.answers == {"ann": 1}


def test_running_a_classmates_notebook_does_not_fetch_it(course):
    course.hand_in({"ann.ipynb": notebook("1", "%run bob.ipynb"), "bob.ipynb": answer(2)})
    assert (course.answers, course.files("ann")) == ({"ann": 1, "bob": 2}, {})


def test_canvas_renames_a_helper_and_it_is_still_found(course):
    course.download({"a_401_9001_systems.ipynb": MAIN, "a_401_9002_tools-1.ipynb": TOOLS})
    assert course.files("401")["tools.ipynb"] == TOOLS


def stored_by_format_1(course, content, notes):
    files = {"proof.png": submissions.keep(course.book, b"picture")}
    place = f"{course.root}/subs/ann"
    old = Submission("systems.ipynb", notes=notes, files=files)
    old = replace(old, sightings=(Sighting(place, "stamp", 0, 1),))
    course.take()
    return submissions.store(
        course.book, "systems", "ann", submissions.keep(course.book, content), old
    )


@pytest.mark.parametrize("under", ["subs", "again/subs"])
@pytest.mark.parametrize("graded", [MAIN, TOOLS])
def test_work_stored_without_its_helpers_is_no_new_submission(course, under, graded):
    row = stored_by_format_1(course, graded, ("Chose one over the other.",))
    files = {f"ann/{name}": each for name, each in FILES.items()} | {"bob/x.ipynb": answer(2)}
    for _ in range(2):
        course.hand_in(files, under)
        assert list(submissions.handed_in(course.book, "systems")["ann"]) == [row]
        assert ("tools.ipynb" in course.files("ann")) == (graded == MAIN)
    course.hand_in({"ann/tools.ipynb": notebook("mended = 1")}, under)
    assert course.entries["ann"].submission_id != row


def test_a_forgotten_helper_makes_a_new_submission(course):
    row = stored_by_format_1(course, MAIN, ())
    course.hand_in({f"ann/{name}": each for name, each in FILES.items()})
    assert course.entries["ann"].submission_id != row


@pytest.mark.parametrize(
    "other, doubts",
    [("bob.ipynb", [Why.WHICH_WORK]), ("systems-Copy1.ipynb", []), ("ann_v2.ipynb", [])],
)
def test_a_folder_that_may_hold_two_students_is_in_doubt(course, other, doubts):
    files = {"ann/systems.ipynb": answer(1), f"ann/{other}": answer(2), "cy/x.ipynb": answer(3)}
    course.hand_in(files)
    assert [doubt.why for doubt in course.entries["ann"].submission.doubts] == doubts
    assert not ("systems" in course.notes("ann") and "bob" in course.notes("ann"))


def test_an_export_says_which_of_its_notebooks_is_the_work(course):
    other = notebook("x_2x2 = 2", "is_inverse = 3")
    files = {"mine.ipynb": answer(1), "systems.ipynb": other, "__notebook__": "mine.ipynb"}
    course.download(files, "ann.zip")
    assert (course.answers, course.notes("ann")) == ({"ann": 1}, "")
    assert course.files("ann") == {"systems.ipynb": other}
