import pytest

from autograder.selfcheck.outline import MAIN_NOTEBOOK
from tests.intake.handins import answer, notebook, zipped

OPENS = notebook("x_2x2 = 1", "ZipFile('./data.zip').extractall()")
HOLDING = {
    "a module": {"load.py": b"x = 1", "a.csv": b"1"},
    "a notebook": {"example.ipynb": answer(2), "a.csv": b"1"},
    "a zip": {"inner.zip": zipped({"load.py": b"x = 1"})},
    "a path that leaves it": {"../a.csv": b"1"},
}


@pytest.mark.parametrize("holding", HOLDING)
@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize(
    "work",
    [{"systems.ipynb": OPENS}, {"systems.ipynb": answer(1), MAIN_NOTEBOOK: b"systems.ipynb"}],
    ids=["named", "exported"],
)
@pytest.mark.parametrize("given", ["subs", "subs/ann"])
def test_a_data_zip_stays_a_file(course, holding, packed, work, given):
    data = {"data.zip": zipped(HOLDING[holding])}
    course.write({"systems.zip": zipped(work | data)} if packed else work | data, "subs/ann")
    course.take(given)
    assert (course.answers, course.files("ann")) == ({"ann": 1}, data)
    assert course.entries["ann"].submission.doubts == ()


def test_a_zip_of_modules_stays_a_file_whatever_the_notebook_calls_it(course):
    data = {"data.zip": zipped(HOLDING["a module"])}
    course.hand_in({"systems.ipynb": answer(1)} | data, "subs/ann")
    assert course.files("ann") == data


def test_a_starter_that_names_the_zip_of_the_work_does_not_hide_it(course):
    starter = notebook("x_2x2 = ...", "!zip work.zip *.ipynb")
    files = {"systems.ipynb": starter, "work.zip": zipped({"mine.ipynb": answer(2)})}
    course.write(files, "subs/ann")
    course.take("subs")
    assert course.answers == {"ann": 2}
