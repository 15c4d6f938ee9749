"""A stored grade moves only when staff ask for it, and each move is listed."""

import lzma
import os
import shutil
import sqlite3
import stat
import zipfile
from contextlib import closing
from pathlib import Path

import pytest
from msgspec.structs import replace

from autograder.formats.native.course import load_native
from autograder.formats.otter import autograder_zip
from autograder.gradebook.database import open_gradebook
from autograder.model.records import Cell
from autograder.service import grade_class
from autograder.service.fingerprint import fingerprint
from tests.tiny import (
    DOUBLE,
    HIDDEN,
    MASTER,
    QUADRUPLE,
    RIGHT,
    VALUE,
    autograder,
    grades,
    hand_in,
    make_course,
)
from tests.web.client import app_for, group_of, send, settle, signed_in

EXPORT = ("export", "tiny", "--format", "blackboard", "--to", "upload.csv")
AUTOMATIC = MASTER[:-6]


def column(course, name):
    return {student: row[name] for student, row in grades(course / "grading").items()}


def exported(course):
    done = autograder(course, *EXPORT)
    rows = (line.replace('"', "").split(",") for line in (course / "upload.csv").open())
    return done.returncode, {student: float(total) for student, total in list(rows)[1:]}


def ta(course):
    return signed_in(app_for(course / "grading"), "token-a")


def written(text):
    return [Cell("markdown", "### Why double?\n\nSay why."), Cell("markdown", text)]


def test_a_new_library_moves_no_grade_until_a_regrade_and_no_exported_one_down(tmp_path):
    course, site = make_course(tmp_path / "course", AUTOMATIC), tmp_path / "site"
    environment = os.environ | {"PYTHONPATH": str(site)}
    (site / "answers-1.dist-info").mkdir(parents=True)
    (site / "answers.py").write_text("X = 42")
    hand_in(course / "in", user=["from answers import X as x", DOUBLE, QUADRUPLE])
    autograder(course, "grade", "tiny", "in", env=environment)
    assert exported(course) == (0, {"user": 4})

    (site / "answers-1.dist-info").rename(site / "answers-2.dist-info")
    (site / "answers.py").write_text("X = 'another'")
    hand_in(course / "in", late=RIGHT)
    said = autograder(course, "grade", "tiny", "in", env=environment).stdout
    assert ("1 run in" in said, "`autograder grade tiny` would regrade" in said) == (True, True)
    assert column(course, "total") == {"late": "4", "user": "4"}

    said = autograder(course, "grade", "tiny", env=environment).stdout
    assert "user: 4 -> 3 (-1)" in said
    assert "Needs staff:\n  user: not final. It would fall from 4 to 3." in said
    assert "Every grade is final" not in (course / "grading/tiny/index.html").read_text("utf-8")
    assert (column(course, "total")["user"], exported(course)) == ("4", (1, {"late": 4}))
    client = ta(course)
    assert "4 → 3" in client.get("/a/tiny/scores").text
    settle(client, "accept", "tiny")
    assert exported(course) == (0, {"late": 4, "user": 3})


def test_the_cell_timeout_is_remembered_until_the_config_changes(tmp_path):
    make_course(tmp_path, AUTOMATIC, cell_seconds=0.2)
    hand_in(tmp_path / "in", slow=["import time\ntime.sleep(0.7)\nx = 42"])
    autograder(tmp_path, "grade", "tiny", "in", "--cell-timeout", 5)
    said = autograder(tmp_path, "grade", "tiny").stdout
    assert ("0 run in" in said, "5 seconds" in said) == (True, True)
    make_course(tmp_path, AUTOMATIC, cell_seconds=0.1)
    assert "slow: 1 -> 0" in autograder(tmp_path, "grade", "tiny").stdout


def test_an_interrupted_regrade_lists_every_change_when_it_is_finished(tmp_path):
    strict = HIDDEN.replace("expect(nb.x).close_to(solution.x)", "assert type(nb.x) is int")
    make_course(tmp_path, AUTOMATIC, hidden=strict)
    hand_in(tmp_path / "in", **{f"s{i}": [f"x = 42.0  # {i}"] for i in range(4)})
    autograder(tmp_path, "grade", "tiny", "in", "--jobs", 1)
    make_course(tmp_path, AUTOMATIC)

    def stop_after_two(results, *_):
        results = iter(results)
        yield from (next(results), next(results))
        raise KeyboardInterrupt

    batch = grade_class.Batch(tmp_path, "tiny", (), tmp_path / "grading", jobs=1)
    with pytest.raises(KeyboardInterrupt):
        grade_class.grade_class(batch, stop_after_two)
    assert autograder(tmp_path, "grade", "tiny", "--jobs", 1).stdout.count("0 -> 1 (+1)") == 4
    assert "->" not in autograder(tmp_path, "grade", "tiny").stdout


def test_marks_follow_a_renamed_question_and_a_changed_answer_is_not_exported(tmp_path):
    make_course(tmp_path)
    hand_in(tmp_path / "in", a=["x = 1", DOUBLE, QUADRUPLE, *written("")])
    autograder(tmp_path, "grade", "tiny", "in")
    send(ta(tmp_path), group_of("a", "value", "tiny"), score="0.5", comment="Nearly")
    send(ta(tmp_path), group_of("a", "tiny_why", "tiny"), item="none")
    master = [Cell(c.kind, c.source.replace("name: value", "name: number")) for c in MASTER]
    make_course(tmp_path, master, hidden=HIDDEN.replace('"value"', '"number"'))
    autograder(tmp_path, "grade", "tiny")
    assert exported(tmp_path) == (0, {"a": 3.5})

    hand_in(tmp_path / "in", a=["x = 1", DOUBLE, QUADRUPLE, *written("It makes more.")])
    assert "tiny_why changed after" in autograder(tmp_path, "grade", "tiny", "in").stdout
    assert "Every grade is final" not in (tmp_path / "grading/tiny/index.html").read_text("utf-8")
    assert exported(tmp_path) == (1, {})
    send(ta(tmp_path), group_of("a", "tiny_why", "tiny"), score="1")
    assert exported(tmp_path) == (0, {"a": 4.5})


def test_a_gradebook_of_format_1_opens_whole_and_a_late_arrival_moves_nothing(tmp_path):
    """The release wrote it: five students, marks, a take-out, a changed rubric, undo and redo."""
    stored = Path(__file__).parents[1] / "gradebook/format_1.sqlite.xz"
    (tmp_path / "grading").mkdir()
    (tmp_path / "grading/gradebook.sqlite").write_bytes(lzma.decompress(stored.read_bytes()))
    totals = {"s1": 4.5, "s2": 1.75, "s3": 1.5, "s4": 2}
    assert exported(tmp_path) == (1, totals)
    client = ta(tmp_path)
    history = client.get("/a/tiny/history").text
    assert (history.count("UTC</span>"), history.count(">Redo<")) == (8, 0)
    assert "0.75 of 1; item 1; “Good”" in client.get("/a/tiny/change?change=1").text

    make_course(
        tmp_path, hidden=HIDDEN.replace("close_to(solution.x)", "close_to(solution.x, atol=50)")
    )
    hand_in(tmp_path / "late", s6=[VALUE])
    said = autograder(tmp_path, "grade", "tiny", "late").stdout
    assert ("6 graded (1 run" in said, "would regrade" in said) == (True, True)
    assert exported(tmp_path) == (1, totals)
    said = autograder(tmp_path, "grade", "tiny").stdout
    # s2's `quadruple` is sound, and fails only through a wrong `double`.
    assert "s4: 2 -> 3 (+1)" in said and "s2: 1 -> 2 (+1)" in said
    assert exported(tmp_path) == (1, totals | {"s2": 2.75, "s4": 3})


def test_only_the_checks_data_and_config_put_runs_out_of_date(tmp_path):
    def checks(**changed):
        return fingerprint(load_native(make_course(tmp_path, **changed), "tiny")).checks

    reworded = [Cell(c.kind, c.source.replace("Say why.", "Explain.")) for c in MASTER]
    assert checks() == checks(answers="") == checks(master=reworded)
    assert len({checks(), checks(hidden=HIDDEN + "#"), checks(cell_seconds=9)}) == 3


def test_a_plain_copy_and_a_backup_hold_the_latest_mark_and_all_is_private(tmp_path):
    make_course(tmp_path)
    hand_in(tmp_path / "in", a=RIGHT)
    autograder(tmp_path, "grade", "tiny", "in", umask=0o022)
    path = tmp_path / "grading/gradebook.sqlite"
    with closing(sqlite3.connect(path)) as held_open:  # as a running `review` does
        held_open.execute("SELECT * FROM marks").fetchall()
        send(ta(tmp_path), group_of("a", "tiny_why", "tiny"), score="1")
        shutil.copy(path, tmp_path / "copy")
        assert autograder(tmp_path, "backup", "backup", umask=0o022).returncode == 0
    for name in ("copy", "backup"):
        with closing(sqlite3.connect(tmp_path / name)) as copy:
            assert copy.execute("SELECT count(*) FROM marks").fetchone() == (1,)
    assert autograder(tmp_path, "backup", path).returncode == 2
    autograder(tmp_path, *EXPORT, umask=0o022)
    reports = tmp_path / "grading/tiny"
    for made in (tmp_path / "backup", tmp_path / "upload.csv", reports, *reports.rglob("*.*")):
        assert not stat.S_IMODE(made.stat().st_mode) & 0o077, made


def test_work_that_an_interrupted_regrade_did_not_reach_is_not_sent(tmp_path):
    make_course(tmp_path, AUTOMATIC)
    hand_in(tmp_path / "in", a=RIGHT, b=[*RIGHT, "1"])
    autograder(tmp_path, "grade", "tiny", "in", "--jobs", 1)
    with open_gradebook(tmp_path / "grading") as book:
        book.execute("UPDATE runs SET tools = 'older'")

    def stop_after_one(results, *_):
        yield next(iter(results))
        raise KeyboardInterrupt

    batch = grade_class.Batch(tmp_path, "tiny", (), tmp_path / "grading", jobs=1)
    with pytest.raises(KeyboardInterrupt):
        grade_class.grade_class(batch, stop_after_one)
    assert exported(tmp_path) == (1, {"a": 4})


def test_a_backup_converts_nothing(tmp_path):
    stored = Path(__file__).parents[1] / "gradebook/format_1.sqlite.xz"
    path, content = tmp_path / "gradebook.sqlite", lzma.decompress(stored.read_bytes())
    path.write_bytes(content)
    assert autograder(tmp_path, "backup", "copy", "--out", ".").returncode == 0
    assert path.read_bytes() == content
    with closing(sqlite3.connect(tmp_path / "copy")) as copy:
        assert copy.execute("PRAGMA user_version").fetchone() == (1,)


def test_a_late_arrival_reruns_nobody_whose_questions_the_upgrade_changed(tmp_path, monkeypatch):
    test = {"name": "q", "points": 1, "suites": [{"cases": [{"code": ">>> x\n1"}]}]}
    with zipfile.ZipFile(tmp_path / "hw.zip", "w") as archive:
        archive.writestr("otter_config.json", "{}")
        for stem in ("one", "two"):
            archive.writestr(f"tests/{stem}.py", f"OK_FORMAT = True\ntest = {test!r}  # {stem}")
    tests = autograder_zip.load_tests
    monkeypatch.setattr(  # as format 1 read the zip
        autograder_zip, "load_tests", lambda *args: {"two": replace(tests(*args)["two"], name="q")}
    )
    hand_in(tmp_path / "in", a=["x = 1"])
    out = tmp_path / "grading"
    grade_class.grade_class(grade_class.Batch(tmp_path, "hw.zip", [tmp_path / "in"], out, jobs=1))
    with open_gradebook(out) as book:
        book.executescript("UPDATE runs SET tools = ''; UPDATE assignments SET tools = ''")
    for late in "bc":
        hand_in(tmp_path / late, **{late: [f"x = 1  # {late}"]})
        said = autograder(tmp_path, "grade", "hw.zip", late).stdout
        assert ("1 held (1 run" in said, "They wait for" in said) == (True, True), said
    said = autograder(tmp_path, "grade", "hw.zip").stdout
    assert ("3 graded (1 run" in said, "a: 1 -> 2" in said) == (True, True), said


def test_a_total_with_an_unmarked_answer_is_called_so_far(tmp_path):
    make_course(tmp_path)
    hand_in(tmp_path / "in", a=["x = 1"])
    autograder(tmp_path, "grade", "tiny", "in")
    send(ta(tmp_path), group_of("a", "value", "tiny"), score="0.5", comment="Nearly")
    hand_in(tmp_path / "in", a=["x = 1", DOUBLE, QUADRUPLE])
    assert "total so far 0.5 -> 3.5" in autograder(tmp_path, "grade", "tiny", "in").stdout
