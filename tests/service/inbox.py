"""A served tiny course without its pages, and ways to wait for its queue."""

import json
import time

from autograder.formats.config import PLUGIN
from autograder.gradebook import accounts
from autograder.gradebook.database import open_gradebook
from autograder.model.students import Student
from autograder.notebooks.writer import to_file
from tests import tiny


def enrol(out, *names):
    with open_gradebook(out, create=True) as book:
        students = (Student(name, name.title(), {"id": name}) for name in names)
        return [accounts.add(book, accounts.Role.STUDENT, s.name, "", s) for s in students]


def work(*cells):
    return {"tiny.ipynb": to_file(tiny.notebook(*cells))}


def configure(root, **settings):
    config = json.loads((root / "otter_config.json").read_text())
    config["plugins"][0][PLUGIN] |= settings
    (root / "otter_config.json").write_text(json.dumps(config))


def until(found, patience=60):
    deadline = time.monotonic() + patience
    while not (value := found()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return value


def result(course, upload):
    return until(lambda: course.upload(upload.id).run)


def outcomes(run):
    return {each.id: [check.outcome for check in each.checks] for each in run.questions}


def totals(out, wanted):
    """Waits for the class's own file to show these automatic points."""

    def found():
        rows = tiny.grades(out) if (out / "tiny/grades.csv").exists() else {}
        return all(rows.get(who, {}).get("auto") == total for who, total in wanted.items())

    until(found)
