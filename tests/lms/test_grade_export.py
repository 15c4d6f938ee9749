import csv
import io
import zipfile

import nbformat
import pytest
from click.testing import CliRunner
from msgspec.structs import replace

from autograder.cli import main
from autograder.gradebook import assignments, runs, submissions
from autograder.model.records import CheckResult, Question, QuestionResult, Run, Status
from tests.intake.handins import DOWNLOADS, SYSTEMS, TEMPLATES, answer, zipped

LATE = {"due": "2026-03-02 23:59", "timezone": "Europe/Paris", "percent_per_day": 10}
NAMESAKES = "LMS ID,Username,Name\n51802,m.quill,Mara Quill\n51803,mquill2,Mara Quill\n"
UPLOADS = {
    "canvas": (
        "Student,ID,SIS User ID,SIS Login ID,Section,Linear systems (66120)\n"
        "    Points Possible,,,,,10.00\n"
        '"Núñez, Zoë",40101,0071501,z_nunez,A,1\n'
        '"Quill, Mara",40102,0071502,m.quill,A,2\n'
        '"Quill, Mara",40103,0071503,mquill2,B,2\n'
    ),
    "moodle": (
        '\ufeffIdentifier,"Full name","Email address",Status,Grade,"Maximum grade",'
        '"Last modified (submission)","Last modified (grade)"\n'
        '"Participant 7701","Zoë Núñez",z@example.edu,Submitted,1,10.00,'
        '"Sunday, 1 March 2026, 10:00 AM",-\n'
        '"Participant 7702","Mara Quill",m@example.edu,Submitted,2,10.00,'
        '"Monday, 2 March 2026, 9:14 PM",-\n'
        '"Participant 7703","Mara Quill",m2@example.edu,Submitted,2,10.00,'
        '"Tuesday, 3 March 2026, 8:00 AM",-\n'
    ),
    "blackboard": (
        '"Last Name","First Name","Username","Lab 2 [Total Pts: 10 Score] |771204"\r\n'
        '"Núñez","Zoë","z_nunez","1"\r\n'
        '"Quill","Mara","m.quill","2"\r\n'
        '"Quill","Mara","mquill2","2"\r\n'
    ),
    "brightspace": (
        "OrgDefinedId,Username,"
        "Linear systems Points Grade <Numeric MaxPoints:10 Weight:5>,End-of-Line Indicator\r\n"
        "#0071501,#z_nunez,1,#\r\n#0071502,#m.quill,2,#\r\n#0071503,#mquill2,2,#\r\n"
    ),
}


def export(course, lms, *options, template=None):
    """Give each notebook the points that it names, and run the command."""
    for submission in runs.pending(course.book, "systems"):
        points = float(
            submissions.load_work(course.book, submission)[0].cells[0].source.split()[-1]
        )
        solve = QuestionResult("solve", (CheckResult("a", "Solves", points, "passed"),))
        invert = QuestionResult("inverse", (CheckResult("b", "Inverts", 4, "failed"),))
        run = Run(Status.GRADED, (solve, invert))
        runs.save(
            course.book,
            submission,
            assignments.Fingerprint("first"),
            run,
            {"solve": points, "inverse": 0},
        )
    if template:
        options += ("--template", course.write({"template.csv": template}) / "template.csv")
    where = ["--out", course.root / "grading", "--to", course.root / "up.csv"]
    return CliRunner().invoke(
        main, map(str, ["export", "systems", "--format", lms, *where, *options])
    )


def written(course):
    return (course.root / "up.csv").read_bytes()


def rows(course):
    return list(csv.reader(io.StringIO(written(course).decode())))


@pytest.mark.parametrize("lms", DOWNLOADS)
def test_an_upload_holds_nothing_that_a_stale_template_could_revert(course, lms):
    course.assignment = replace(SYSTEMS, late=LATE)
    course.download(DOWNLOADS[lms], roster=NAMESAKES if lms == "brightspace" else TEMPLATES[lms])
    result = export(course, lms, template=TEMPLATES[lms])
    assert result.exit_code == 0, result.output
    assert written(course).decode() == UPLOADS[lms]
    assert "Left out, unreadable" in result.output


@pytest.mark.parametrize(
    "lms, first",
    [
        ("canvas", ["núñezzoë", "40101", "", "", "", "1"]),
        ("moodle", ["Participant 7701", "Zoë Núñez", "1", "-"]),
        ("blackboard", ["z_nunez", "1"]),
    ],
)
def test_without_a_template(course, lms, first):
    course.download(DOWNLOADS[lms])
    assert export(course, lms).exit_code == 0
    assert first in rows(course)
    assert len(rows(course)) == 4 + (lms == "canvas")


def test_brightspace_needs_more_than_its_own_numbers(course):
    course.download(DOWNLOADS["brightspace"], roster=NAMESAKES)
    result = export(course, "brightspace")
    assert rows(course)[1:] == [["", "m.quill", "2", "#"], ["", "mquill2", "3", "#"]]
    assert result.exit_code == 1
    assert "is not known: give --template: 51801" in result.output


def test_namesakes_are_left_out_of_a_template(course):
    course.download(DOWNLOADS["brightspace"])
    result = export(course, "brightspace", template=TEMPLATES["brightspace"])
    assert rows(course)[1:] == [["#0071501", "#z_nunez", "1", "#"]]
    assert result.exit_code == 1
    assert "51802 (Mara Quill), 51803 (Mara Quill)" in result.output


def test_an_unfinished_total_is_never_sent(course):
    written_question = Question("why", "Why?", 0, manual=True)
    course.assignment = replace(SYSTEMS, questions=(*SYSTEMS.questions, written_question))
    course.download(DOWNLOADS["canvas"])
    result = export(course, "canvas", template=TEMPLATES["canvas"])
    assert written(course).decode().splitlines() == UPLOADS["canvas"].splitlines()[:2]
    assert result.exit_code == 1
    assert "not all marked: 40101" in result.output
    assert not (course.root / "up-feedback.zip").exists()


def test_zero_is_sent_and_a_formula_is_not(course):
    course.hand_in({"12.ipynb": answer(0)}, roster="id,name\n12,=1+1\n")
    export(course, "canvas")
    assert rows(course)[2] == ["'=1+1", "12", "", "", "", "0"]


def test_canvas_feedback_is_the_kind_of_file_that_was_uploaded(course):
    files = {"a_401_9001_x.ipynb": answer(1), "b_402_9002_x.zip": zipped({"x.ipynb": answer(2)})}
    course.download(files)
    export(course, "canvas")
    with zipfile.ZipFile(course.root / "up-feedback.zip") as archive:
        assert archive.namelist() == list(files)
        report = nbformat.reads(archive.read("a_401_9001_x.ipynb").decode(), 4)
        assert zipfile.ZipFile(archive.open("b_402_9002_x.zip")).namelist() == ["feedback.html"]
    nbformat.validate(report)
    page = (course.root / "grading/systems/feedback/401.html").read_text("utf-8")
    assert report.cells[1].outputs[0].data["text/html"] == page
    assert "1 of 10 points" in report.cells[0].source


def test_exported_feedback_is_never_graded(course):
    course.download({"a_401_9001_x.ipynb": answer(1)})
    export(course, "canvas")
    assert course.take(".").changed == 0
    with zipfile.ZipFile(course.root / "up-feedback.zip") as archive:
        archive.extractall(course.root / "unpacked")
    course.take("unpacked")
    assert course.answers == {"401": 1}


def test_moodle_feedback_goes_to_each_participant(course):
    course.download(DOWNLOADS["moodle"])
    export(course, "moodle")
    with zipfile.ZipFile(course.root / "up-feedback.zip") as archive:
        assert len(archive.namelist()) == 3
        page = archive.read("Mara Quill_7703_assignsubmission_file/feedback.html")
    assert page == (course.root / "grading/systems/feedback/7703.html").read_bytes()


def test_another_maximum_needs_a_decision(course):
    course.download({"a_401_9001_x.ipynb": answer(1)})
    template = "Student;ID;Section;Lab 2 (5)\nPoints Possible;;;25,00\nA;401;;\n"
    assert "is out of 25" in export(course, "canvas", template=template).output
    for option, points in [("--scale", b"2,5"), ("--no-scale", b"1")]:
        export(course, "canvas", option, template=template)
        assert written(course).endswith(b"A;401;;" + points + b"\n")


@pytest.mark.parametrize(
    "template",
    ["Student,ID,Section,A (5),B (6)\nA,401,,,\n", "Student,ID,Section,B (6)\nA,401,,9\n"],
)
def test_a_column_is_never_guessed(course, template):
    course.download({"a_401_9001_x.ipynb": answer(1)})
    result = export(course, "canvas", template=template)
    assert result.exit_code == 2
    assert "--column" in result.output
    export(course, "canvas", "--column", "b", template=template)
    assert rows(course)[1][-1] == "1"


def test_an_excused_student_stays_excused(course):
    course.download({"a_401_9001_x.ipynb": answer(1)})
    export(course, "canvas", template="Student,ID,Section,systems (5)\nA,401,,EX\n")
    assert rows(course)[1:] == []


def test_blackboards_utf16_keeps_its_encoding(course):
    course.download(DOWNLOADS["blackboard"])
    template = TEMPLATES["blackboard"].replace('","', '"\t"')
    export(course, "blackboard", template=template.encode("utf-16"))
    assert '"Zoë"\t"z_nunez"\t"1"\r\n' in written(course).decode("utf-16")


def test_another_systems_template_is_refused(course):
    course.download(DOWNLOADS["canvas"])
    assert "is not from Moodle" in export(course, "moodle", template=TEMPLATES["canvas"]).output


def test_a_template_without_a_grade_column_says_how_to_get_one(course):
    course.download({"a_401_9001_x.ipynb": answer(1)})
    result = export(course, "canvas", template="Student,ID\nA,401\n")
    assert result.exit_code == 2
    assert "Make the assignment in the LMS" in result.output
