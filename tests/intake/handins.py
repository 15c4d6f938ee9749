"""Synthetic notebooks and downloads, for the tests of taking in and of export."""

import io
import json
import zipfile

from autograder.gradebook import assignments, people, submissions
from autograder.gradebook.database import open_gradebook
from autograder.intake.take_in import take_in
from autograder.model.records import Assignment, Cell, Notebook, Question

STARTER = ("x_2x2 = ...", "def is_inverse(A, B):\n    ...")
SOLVE = (
    Question("solve", "Solve", 6, defines=("x_2x2",)),
    Question("inverse", "Invert", 4, defines=("is_inverse",)),
)
FIT = (Question("fit", "Fit", 5, defines=("fit_line", "design_matrix")),)
DIGEST = Notebook(tuple(Cell("code", source) for source in STARTER)).code_digest
SYSTEMS = Assignment("systems", "Linear systems", SOLVE, starter=DIGEST)
REGRESSION = Assignment("regression", "Regression", FIT)
LAB = Assignment("lab", "The lab", SOLVE + FIT)


def notebook(*sources, made_for=None):
    metadata = {"otter": {"assignment_name": made_for}} if made_for else {}
    cells = [{"cell_type": "code", "source": source, "metadata": {}} for source in sources]
    return json.dumps({"cells": cells, "metadata": metadata, "nbformat": 4}, indent=1).encode()


def answer(value):
    """A notebook that `Course.answers` shows as `value`."""
    return notebook(f"x_2x2 = {value}")


def zipped(files, when=(2026, 3, 2, 12, 0, 0)):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name, when), content, zipfile.ZIP_DEFLATED)
    return packed.getvalue()


def receipt(name, username):
    return f"Name: {name} ({username})\r\nAssignment: Lab_2\r\n\r\nFiles:\r\n"


class Course:
    def __init__(self, root, book):
        self.root, self.book, self.assignment = root, book, SYSTEMS

    def write(self, files, under=""):
        for name, content in files.items():
            path = self.root / under / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return self.root / under

    def take(self, *paths, roster=None, scripts=False):
        if roster:
            self.write({"roster.csv": roster})
        assignments.save(self.book, self.assignment, assignments.Fingerprint("first"))
        return take_in(
            self.book,
            self.assignment,
            [SYSTEMS, REGRESSION, LAB],
            [self.root / path for path in paths],
            self.root / "roster.csv" if roster else None,
            scripts=scripts,
        )

    def hand_in(self, files, under="subs", **options):
        return self.take(self.write(files, under), **options)

    def download(self, files, name="download.zip", **options):
        self.write({name: zipped(files)})
        return self.take(name, **options)

    @property
    def entries(self):
        return {e.student.id: e for e in people.entries(self.book, self.assignment.name)}

    @property
    def answers(self):
        """For each student, the value in the notebook that counts, or why none does."""
        return {student: self._answer(entry) for student, entry in self.entries.items()}

    def files(self, student):
        return submissions.load_work(self.book, self.entries[student].submission_id)[1]

    def notes(self, student):
        submission = self.entries[student].submission
        return " ".join((submission.cause, *submission.notes)).strip()

    def _answer(self, entry):
        if entry.submission is None:
            return "missing"
        if entry.submission.problem:
            return entry.submission.problem
        cells = submissions.load_work(self.book, entry.submission_id)[0].cells
        text = cells[0].source.removeprefix("x_2x2 = ") if cells else ""
        return int(text) if text.isdigit() else text


def course_in(folder):
    with open_gradebook(folder / "grading", create=True) as book:
        yield Course(folder, book)


WHEN = "attempt_2026-03-0"
# Each holds accents, two students of one name, a resubmission, late work and a stray file.
DOWNLOADS = {
    "canvas": {
        "núñezzoë_40101_9001_systems.ipynb": answer(1),
        "quillmara_40102_9002_systems.ipynb": answer(9),
        "quillmara_40102_9012_systems-1.ipynb": answer(2),
        "quillmara_LATE_40103_9003_systems.ipynb": answer(3),
        "brandtilse_40104_text.html": "<p>Sorry</p>",
        "notes.txt": "stray",
    },
    "moodle": {
        "Zoë Núñez_7701_assignsubmission_file/systems.ipynb": answer(1),
        "Mara Quill_7702_assignsubmission_file_/systems.ipynb": answer(9),
        "Mara Quill_7702_assignsubmission_file_/systems (1).ipynb": answer(2),
        "Mara Quill_7703_assignsubmission_file_systems.ipynb": answer(3),
        "Ilse Brandt_7704_assignsubmission_onlinetext/onlinetext.html": "<p>Sorry</p>",
        "notes.txt": "stray",
    },
    "blackboard": {
        f"Lab_2_z_nunez_{WHEN}1-10-00-00.txt": receipt("Zoë Núñez", "z_nunez"),
        f"Lab_2_z_nunez_{WHEN}1-10-00-00_systems.ipynb": answer(1),
        f"Lab_2_m.quill_{WHEN}2-21-14-09.txt": receipt("Mara Quill", "m.quill"),
        f"Lab_2_m.quill_{WHEN}2-21-14-09_systems.ipynb": answer(2),
        f"Lab_2_m.quill_{WHEN}1-09-00-00.txt": receipt("Mara Quill", "m.quill"),
        f"Lab_2_m.quill_{WHEN}1-09-00-00_systems.ipynb": answer(9),
        f"Lab_2_mquill2_{WHEN}3-08-00-00.txt": receipt("Mara Quill", "mquill2"),
        f"Lab_2_mquill2_{WHEN}3-08-00-00_systems.ipynb": answer(3),
        f"Lab_2_ibrandt_{WHEN}1-10-00-00.txt": receipt("Ilse Brandt", "ibrandt"),
        "notes.txt": "stray",
    },
    "brightspace": {
        "51801-30941 - Zoë Núñez - Mar 1, 2026 1000 AM/systems.ipynb": answer(1),
        "51802-30941 - Mara Quill - Mar 2, 2026 914 PM/systems.ipynb": answer(2),
        "51802-30941 - Mara Quill - Mar 2, 2026 105 PM/systems.ipynb": answer(9),
        "51803-30941 - Mara Quill - Mar 3, 2026 120 AM - systems.ipynb": answer(3),
        "51804-30941 - Ilse Brandt - Mar 1, 2026 1000 AM - sorry.pdf": "%PDF",
        "notes.txt": "stray",
    },
}
TEMPLATES = {
    "canvas": (
        "Student,ID,SIS User ID,SIS Login ID,Section,Quiz (66119),"
        "Linear systems (66120),Final Score\n"
        ",,,,,Manual Posting,,\n"
        "    Points Possible,,,,,5.00,10.00,(read only)\n"
        '"Núñez, Zoë",40101,0071501,z_nunez,A,4.00,,80\n'
        '"Quill, Mara",40102,0071502,m.quill,A,5.00,,100\n'
        '"Quill, Mara",40103,0071503,mquill2,B,EX,,\n'
        '"Brandt, Ilse",40104,0071504,ibrandt,B,1.00,,20\n'
        '"Okonjo, Tev",40105,0071505,tokonjo,B,2.00,7.00,40\n'
        '"Student, Test",40999,,a1b2,A,,,\n'
    ),
    "moodle": (
        '\ufeffIdentifier,"Full name","Email address",Status,Grade,"Maximum grade",'
        '"Last modified (submission)","Last modified (grade)","Feedback comments"\n'
        '"Participant 7701","Zoë Núñez",z@example.edu,Submitted,,10.00,'
        '"Sunday, 1 March 2026, 10:00 AM",-,"Two\nlines"\n'
        '"Participant 7702","Mara Quill",m@example.edu,Submitted,,10.00,'
        '"Monday, 2 March 2026, 9:14 PM",-,\n'
        '"Participant 7703","Mara Quill",m2@example.edu,Submitted,,10.00,'
        '"Tuesday, 3 March 2026, 8:00 AM",-,\n'
        '"Participant 7704","Ilse Brandt",i@example.edu,Submitted,,10.00,-,-,\n'
        '"Participant 7705","Tev Okonjo",t@example.edu,"No submission",,10.00,-,-,\n'
    ),
    "blackboard": (
        '"Last Name","First Name","Username","Total [Total Pts: up to 10 Score] |771200",'
        '"Lab 2 [Total Pts: 10 Score] |771204"\r\n'
        '"Núñez","Zoë","z_nunez","","Needs Grading"\r\n'
        '"Quill","Mara","m.quill","","Needs Grading"\r\n'
        '"Quill","Mara","mquill2","","Needs Grading"\r\n'
        '"Brandt","Ilse","ibrandt","","Needs Grading"\r\n'
        '"Okonjo","Tev","tokonjo","",""\r\n'
    ),
    "brightspace": (
        "OrgDefinedId,Username,Last Name,First Name,"
        "Linear systems Points Grade <Numeric MaxPoints:10 Weight:5>,End-of-Line Indicator\r\n"
        "#0071501,#z_nunez,Núñez,Zoë,,#\r\n"
        "#0071502,#m.quill,Quill,Mara,,#\r\n"
        "#0071503,#mquill2,Quill,Mara,,#\r\n"
        "#0071504,#ibrandt,Brandt,Ilse,,#\r\n"
        "#0071505,#tokonjo,Okonjo,Tev,,#\r\n"
    ),
}
