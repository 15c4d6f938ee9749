import json
import subprocess
import sys
import unicodedata
from concurrent.futures import ThreadPoolExecutor

from hypothesis import example, given, settings
from hypothesis import strategies as st

from autograder.gradebook import people, runs
from autograder.gradebook.database import open_gradebook
from autograder.model.records import Run, Status
from autograder.model.students import Student, Submission
from autograder.reports import student_report
from autograder.reports.file_names import stems
from autograder.reports.publish import SEAL, Publication, feedback_pages, publish
from tests.classroom import MULTIPLIED, SECRET, grades, hand_in, make_run, report, set_quiz


def files(out):
    found = (path for path in (out / "quiz").rglob("*") if path.is_file() and path.name != SEAL)
    return {path.relative_to(out / "quiz").as_posix(): path.stat().st_ino for path in found}


def test_grades_have_the_promised_columns_and_only_graded_rows_have_scores(book, tmp_path):
    hand_in(book, "007", make_run(MULTIPLIED), name="=1+1")
    people.enrol(book, "quiz", Student("absent"), None)
    publish(book, tmp_path, "quiz")
    assert (tmp_path / "quiz/grades.csv").read_text("utf-8").splitlines() == [
        "student,name,status,auto,auto_possible,total,possible,notes,late_penalty,solve,plot,why,"
        "not_final,section,staff_decisions,staff_adjustment",
        "007,'=1+1,graded,1.5,3,,6,,0,0.5,1,,unmarked,,,",
        "absent,,missing,,3,,6,,,,,,,,,",
    ]


def test_a_student_with_no_score_is_told_why_and_is_never_given_zero(book, tmp_path):
    hand_in(book, "held", Run(Status.HELD, staff=f"A check broke: {SECRET}"))
    broken = Submission("a.ipynb", problem=Status.UNREADABLE, cause="It ends at line 4.")
    hand_in(book, "broken", submission=broken)
    publish(book, tmp_path, "quiz")
    assert "It ends at line 4." in report(tmp_path, "broken")
    assert "not your fault" in report(tmp_path, "held")
    results = (tmp_path / "quiz/results/held.json").read_text("utf-8")
    assert '"score"' not in results
    assert SECRET not in results + report(tmp_path, "held")
    assert SECRET in grades(tmp_path)["held"]["notes"]


def test_everyone_in_a_team_gets_files_as_the_result_arrives(book, tmp_path):
    submission = hand_in(book, "a", make_run())
    people.enrol(book, "quiz", Student("b"), submission)
    hand_in(book, "other", make_run())
    credited = runs.credited(book, "quiz", submission)
    Publication.of_students(book, tmp_path, "quiz", credited).write()
    early = files(tmp_path)
    assert set(early) == {"feedback/a.html", "feedback/b.html", "results/a.json", "results/b.json"}
    tests = json.loads((tmp_path / "quiz/results/b.json").read_bytes())["tests"]
    assert [test.get("score") for test in tests] == [2, 1, None]
    publish(book, tmp_path, "quiz")
    assert early.items() < files(tmp_path).items()


def test_only_what_is_stale_missing_or_left_over_is_touched(book, tmp_path):
    for student in ("same", "regraded", "deleted", "gone"):
        hand_in(book, student, make_run())
    publish(book, tmp_path, "quiz")
    before = files(tmp_path)
    hand_in(book, "regraded", make_run(MULTIPLIED))
    people.withdraw(book, "quiz", "gone")
    (tmp_path / "quiz/results/deleted.json").unlink()
    (tmp_path / "quiz/feedback/.1-2.partial").touch()
    (tmp_path / "quiz/feedback/my notes.html").touch()
    publish(book, tmp_path, "quiz")
    after = files(tmp_path)
    assert after["feedback/same.html"] == before["feedback/same.html"]
    assert "You computed" in report(tmp_path, "regraded")
    assert set(after) ^ set(before) == {
        "feedback/gone.html",
        "results/gone.json",
        "feedback/my notes.html",
    }


def test_what_there_is_no_time_to_write_is_removed_and_not_left_stale(book, tmp_path):
    for student in "abc":
        hand_in(book, student, make_run())
    assert publish(book, tmp_path, "quiz", at_most=3)
    set_quiz(book, title="Renamed")
    assert not publish(book, tmp_path, "quiz", at_most=2)
    assert set(files(tmp_path)) == {"grades.csv", "mistakes.csv", "index.html"}
    assert publish(book, tmp_path, "quiz")
    assert "Renamed" in report(tmp_path, "c")


def test_a_slow_writer_does_not_put_an_old_page_over_a_newer_one(book, tmp_path, monkeypatch):
    hand_in(book, "a", make_run())
    draw = student_report.page

    def overtaken(*arguments):
        monkeypatch.undo()
        with open_gradebook(tmp_path) as other:
            hand_in(other, "a", make_run(MULTIPLIED))
            publish(other, tmp_path, "quiz")
        return draw(*arguments)

    monkeypatch.setattr(student_report, "page", overtaken)
    publish(book, tmp_path, "quiz")
    assert "You computed" in report(tmp_path, "a")


def test_several_at_once_leave_every_file(book, tmp_path):
    for student in range(20):
        hand_in(book, str(student), make_run())

    def publish_alone(_):
        with open_gradebook(tmp_path) as own:
            return publish(own, tmp_path, "quiz")

    assert all(ThreadPoolExecutor(3).map(publish_alone, range(3)))
    assert len(files(tmp_path)) == 43


def test_an_unchanged_class_does_not_load_otter(book, tmp_path):
    hand_in(book, "a", make_run(MULTIPLIED))
    publish(book, tmp_path, "quiz")
    script = """
import sys, pathlib
from autograder.gradebook.database import open_gradebook
from autograder.reports.publish import Publication, publish
out = pathlib.Path(sys.argv[1])
with open_gradebook(out) as book:
    publish(book, out, "quiz")
sys.exit("otter" in sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", script, tmp_path]).returncode == 0


def test_a_later_id_that_differs_only_in_case_gets_its_own_page(book, tmp_path):
    hand_in(book, "Ada", make_run(), name="First")
    publish(book, tmp_path, "quiz")
    assert "First" in report(tmp_path, "Ada")
    hand_in(book, "ada", make_run(), name="Second")
    hand_in(book, "../../up", make_run(), name="Third")
    publish(book, tmp_path, "quiz")
    pages = feedback_pages(book, tmp_path, "quiz")
    assert set(pages.values()) == set((tmp_path / "quiz/feedback").iterdir())
    assert "First" in pages["Ada"].read_text("utf-8")
    assert "Second" in report(tmp_path, "ada")


def test_ordinary_ids_are_their_own_file_names():
    ids = ("0071542", "mquill", "S01", "a.b@example.edu", "Mara Quill", "José", "lab (1)")
    assert tuple(stems(ids).values()) == ids


@settings(derandomize=True, deadline=None)
@given(st.sets(st.text("aAéÉe\u0301ßsS./\\:~ \0\n", max_size=3) | st.text(max_size=200)))
@example({"NUL", "con.txt", "x" * 300, "", "..", "a\n"})
def test_file_names_are_safe_and_distinct_on_any_disk(ids):
    names = stems(tuple(ids)).values()
    assert len({unicodedata.normalize("NFD", name).casefold() for name in names}) == len(ids)
    for name in names:
        assert not set(name) & set('/\\:*?"<>|\0\n')
        assert name[0] not in ".-"
        assert name.split(".")[0].lower() not in ("nul", "con")
        assert len(name.encode()) < 200


def test_one_students_change_restores_the_files_that_a_broken_seal_cleared(book, tmp_path):
    for student in "ab":
        hand_in(book, student, make_run())
    publish(book, tmp_path, "quiz")
    (tmp_path / "quiz/.seal").write_text("another")
    Publication.of_changes(book, tmp_path, "quiz", ["a"]).write()
    assert "Linear systems" in report(tmp_path, "b")


def test_catching_up_scores_only_who_has_changed_until_an_upgrade(book, tmp_path, monkeypatch):
    for student in ("same", "regraded"):
        hand_in(book, student, make_run())
    publish(book, tmp_path, "quiz")
    hand_in(book, "regraded", make_run(MULTIPLIED))
    assert list(Publication.of_class(book, tmp_path, "quiz", afresh=False).due) == ["regraded"]
    monkeypatch.setattr("autograder.reports.publish._design", lambda: b"newer")
    assert Publication.of_class(book, tmp_path, "quiz", afresh=False).urgent == {"same", "regraded"}
