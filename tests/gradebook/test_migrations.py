import lzma
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from msgspec import msgpack

from autograder.gradebook import runs, stored_answers
from autograder.gradebook.database import FILE_NAME, open_gradebook
from autograder.model.answer_groups import PASSED
from autograder.model.records import Assignment, FailureKind, Question

QUIZ = Assignment("quiz", "Quiz", (Question("plot", "The plot", 1),))


@pytest.fixture
def old(tmp_path):
    stored = Path(__file__).with_name("format_1.sqlite.xz")
    (tmp_path / FILE_NAME).write_bytes(lzma.decompress(stored.read_bytes()))
    with closing(sqlite3.connect(tmp_path / FILE_NAME, isolation_level=None)) as book:
        yield book


def test_every_answer_of_format_1_stays_in_its_group(old, tmp_path):
    rows = old.execute("SELECT run, question, answer FROM answers").fetchall()
    old.close()
    with open_gradebook(tmp_path) as book:
        summaries = dict(book.execute("SELECT id, summary FROM runs"))
        for run, question, answer in rows:
            group = stored_answers.of_run(book, run, question).group
            assert group.id == msgpack.decode(answer)[1]
            outline = msgpack.decode(summaries[run], type=runs.RunOutline)
            assert outline.groups().get(question, PASSED) == group
    assert len({msgpack.decode(answer)[1] for *_, answer in rows}) > 2


@pytest.mark.parametrize(
    ("key", "mistake", "title", "kind"),
    [
        ("mistake:raised:KeyError~1f", "raised:KeyError", "Raised KeyError", FailureKind.RAISED),
        ("mistake:calls_my_inv", "calls_my_inv", "Calls my_inv", FailureKind.FORBIDDEN_CALL),
        ("mistake:not_defined~a0", "not_defined", "Not defined", FailureKind.NOT_DEFINED),
        ("mistake:placeholder", "placeholder", "Not attempted", FailureKind.PLACEHOLDER),
        ("mistake:timeout~3", "timeout", "Ran out of time", FailureKind.TIMEOUT),
        ("mistake:lost_sign", "lost_sign", "Lost sign", FailureKind.WRONG),
        ("cause:plot", "crashed", "Uses a wrong answer to “The plot”", FailureKind.CRASHED),
        ("same:12ab", "", "Unrecognised mistake", FailureKind.WRONG),
    ],
)
def test_a_failure_of_format_1_gets_its_kind_and_title(old, tmp_path, key, mistake, title, kind):
    run, question = old.execute("SELECT run, question FROM answers").fetchone()
    failure = {"message": "No.", "mistake": mistake}
    check = {"id": "t", "title": "T", "points": 1, "outcome": "failed", "failure": failure}
    results = {question: {"id": question, "checks": [check]}}
    old.execute("UPDATE answers SET answer = ?", (msgpack.encode([0.0, key, "k", 1, []]),))
    old.execute("UPDATE run_details SET questions = ?", (msgpack.encode(results),))
    old.close()
    with open_gradebook(tmp_path) as book:
        group = stored_answers.of_run(book, run, question).group
        assert (group.id, group.title(QUIZ, "solve")) == (key, title)
        found = runs.result(book, run, question).failure
        assert (found.kind, found.mistake, found.message) == (kind, mistake, "No.")
