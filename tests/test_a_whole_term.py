"""Three assignments, really graded, with each of staff's decisions made and undone on the pages.

Each is out of 10: a is worth 4, b 4 and c 2. A day late costs 10%, and the term has 2 slip days.
"""

import csv
import html
import json
import re
import shutil
from datetime import UTC, datetime, timedelta
from unittest.mock import patch

import pytest

from autograder.formats.config import PLUGIN
from autograder.gradebook import changes
from autograder.gradebook.database import open_gradebook
from autograder.lms.grade_export import Template
from autograder.model.records import Cell, Notebook
from autograder.notebooks.writer import to_file
from autograder.scoring.review_keys import handle
from autograder.service.export_grades import export_grades
from autograder.service.grade_class import Batch, grade_class
from autograder.service.submit import GradingService
from tests.tiny import grades, needs_landlock, notebook, question
from tests.web.client import app_for, csrf, signed_in

DUE = {f"hw{n}": datetime(2026, n + 1, 1, 12, tzinfo=UTC) for n in (1, 2, 3)}
POINTS = {"a": 4, "b": 4, "c": 2}
NAMES = ("ada", "ben", "cyd", "dia", "eve")
IDS = {who: str(40 + n) for n, who in enumerate(NAMES)}  # Canvas's, by which the files go
WHO = {number: who for who, number in IDS.items()}
ROSTER = "Student ID,Name,SIS Login ID,ID,Email,Section\n" + "".join(
    f"{who},{who.title()} Synthetic,{who},{IDS[who]},{who}@example.edu,{'AAABB'[n]}\n"
    for n, who in enumerate(NAMES)
)
WORKSHEET = "Identifier,Full name,Email address,Grade,Maximum grade\n" + "".join(
    f"Participant {70 + n},{who.title()} Synthetic,{who}@example.edu,,{{0}}\n"
    for n, who in enumerate(NAMES)
)
CHECK = '''
@check("{0}", points={1})
def test_{0}(nb):
    """Is right"""
    assert nb.{0} in {2}
'''
# The values of a, b and c, of which 1 is right, and how many days late they came.
WORK = [
    ("ada", "hw3", (1, 1, 2), 0),  # graded first, though it is due last
    ("ben", "hw3", (1, 1, 1), 3),
    ("cyd", "hw3", (1, 0, 0), 0),
    ("dia", "hw3", (1, 1, 1), 3),
    ("ada", "hw1", (1, 1, 1), -1),
    ("ada", "hw1", ("...", "...", "..."), 0),  # the blank starter
    ("ben", "hw1", (1, 1, 1), 2),
    ("cyd", "hw1", (1, 1, 0), 0),
    ("eve", "hw1", (1, 1, 1), 0),
    ("ada", "hw2", (1, 1, 1), 0),
    ("ben", "hw2", (1, 1, 1), 1),
    ("dia", "hw2", (1, 0, 1), 0),
    ("eve", "hw2", (1, 1, 0), 0),
]
MISSING, NOT_FINAL, EXCUSED = "missing", "not final", "excused"
TITLES = {MISSING: "No score", EXCUSED: "Excused"}
STATES = (MISSING, NOT_FINAL, EXCUSED)
# For each LMS: where a row of its file has the student and the grade, and how it says "excused".
EXPORTS = {
    "canvas": (lambda row: (row[3], row[-1]), "EX"),
    "moodle": (lambda row: (row[1].split()[0].lower(), row[3]), None),
    "blackboard": (lambda row: (row[0], row[-1]), None),
    "brightspace": (lambda row: (row[1], row[2]), None),
}


def write_course(root, seed, right_in_hw3=(1,), slip_days=2):
    def config(**ours):
        return {"plugins": [{PLUGIN: ours}]}

    root.mkdir(exist_ok=True)
    (root / "otter_config.json").write_text(
        json.dumps(config(slip_days=slip_days) | {"seed": seed})
    )
    for name, due in DUE.items():
        (root / "assignments" / name).mkdir(parents=True, exist_ok=True)
        (folder := root / "solutions" / name).mkdir(parents=True, exist_ok=True)
        master = [Cell("markdown", f"# {name}")]
        checks = "from autograder.checks import check\n"
        for each, points in POINTS.items():
            master += question(each, points, each, f"{each} = 1")
            checks += CHECK.format(each, points, right_in_hw3 if name == "hw3" else (1,))
        late = {"due": f"{due:%Y-%m-%d %H:%M}", "timezone": "UTC", "percent_per_day": 10}
        (folder / f"{name}.ipynb").write_bytes(to_file(Notebook(tuple(master))))
        (folder / f"test_{name}_hidden.py").write_text(checks)
        (folder / "otter_config.json").write_text(json.dumps(config(late=late)))


class Term:
    """The instructor's browser, and what every output should now say."""

    def __init__(self, out):
        self.out, self.client = out, signed_in(app_for(out), "token-a")
        self.rows, self.possible, self.made = {}, dict.fromkeys(DUE, "10"), {}

    def decide(self, key, name, page, student="", **fields):
        """Fills in the page's form, and confirms what it then shows."""
        address = f"/a/{name}/{page}" + (f"?student={handle(IDS[student])}" if student else "")
        shown = self.client.get(address).text
        if link := fields.pop("follow", None):
            address = html.unescape(re.search(rf'href="([^"]*)">{link}<', shown)[1])
            shown = self.client.get(address).text
        seen = dict(re.findall(r'name="(seen)" value="(.*?)"', shown))
        fields = csrf(self.client, name) | seen | fields | {"reason": f"PRIVATE {key}"}
        answer = self.client.post(address, data=fields)
        if answer.status_code == 200:
            confirm = answer.text.split('<form id="confirm"')[1].split("</form>")[0]
            fields = re.findall(r'name="(\w+)" value="(.*?)"', confirm)
            answer = self.client.post(address, data={k: html.unescape(v) for k, v in fields})
        assert answer.status_code == 303, answer.text
        with open_gradebook(self.out) as book:
            change = changes.history(book, name)[0]
        assert (change.author, change.reason) == ("ana", f"PRIVATE {key}")
        self.made[key] = name, change.id

    def undo(self, key):
        name, change = self.made.pop(key)
        fields = csrf(self.client, name) | {"change": change}
        assert self.client.post(f"/a/{name}/undo", data=fields).status_code == 303

    def expect(self, exports=True, **rows):
        """A row is the grades in hw1, hw2 and hw3, and the slip days left. Other rows stay."""
        self.rows = {who: row for who, row in sorted((self.rows | rows).items()) if row}
        self.check_table()
        for place, name in enumerate(DUE):
            column = {who: str(row[place]) for who, row in self.rows.items()}
            self.check_files(name, column)
            if exports:
                self.check_exports(name, column)

    def check_table(self):
        download = self.client.get("/term.csv").data
        assert download == (self.out / "term.csv").read_bytes()
        table = list(csv.DictReader(download.decode().splitlines()))
        expected = {who: list(map(str, row)) for who, row in self.rows.items()}
        assert expected == {
            WHO[row["student"]]: [
                *(row[n] or row[f"{n} status"] for n in DUE),
                row["slip_days_left"],
            ]
            for row in table
        }
        assert all(row[f"{n} possible"] == self.possible[n] for row in table for n in DUE)
        for section, members in {"A": NAMES[:3], "B": NAMES[3:]}.items():
            page = self.client.get(f"/term?section={section}").text
            cells = re.findall(r'<td class="n"><[^>]*>([^<]*?)(?: of \d+)?<', page)
            assert cells == [cell for who in members for cell in expected.get(who, ())]

    def check_files(self, name, column):
        sheet = {WHO[number]: row for number, row in grades(self.out, name).items()}
        assert sheet.keys() == column.keys()
        assert {
            WHO[path.stem] for path in (self.out / name / "feedback").iterdir()
        } == column.keys()
        for who, grade in column.items():
            report = (self.out / name / "feedback" / f"{IDS[who]}.html").read_text("utf-8")
            score = re.sub("<.*?>", "", re.search(r'<p class="score">(.*?)</p>', report)[1])
            assert "PRIVATE" not in report
            assert bool(sheet[who]["not_final"]) == (grade == NOT_FINAL) or grade == EXCUSED
            if grade in (MISSING, EXCUSED):
                assert (sheet[who]["total"], score) == ("", TITLES[grade])
            elif grade != NOT_FINAL:
                results = json.loads(
                    (self.out / name / "results" / f"{IDS[who]}.json").read_bytes()
                )
                assert score == f"{grade} / {self.possible[name]}"
                assert (sheet[who]["total"], results["score"]) == (grade, float(grade))
            if name == "hw3":
                assert f"Slip days left after this assignment: {self.rows[who][3]}." in report

    def check_exports(self, name, column):
        """From a copy, as a grade that has been exported does not fall by itself."""
        copy = shutil.copytree(self.out, self.out.with_name("copy"))
        (worksheet := copy / "moodle.csv").write_text(WORKSHEET.format(self.possible[name]))
        for lms, (read, excused) in EXPORTS.items():
            template = Template(worksheet, None) if lms == "moodle" else None
            export_grades(name, lms, copy, template, copy / "up.csv", None)
            rows = list(csv.reader((copy / "up.csv").read_text("utf-8-sig").splitlines()))
            sent = {who: excused if grade == EXCUSED else grade for who, grade in column.items()}
            assert dict(map(read, rows[1 + (lms == "canvas") :])) == {
                who: grade for who, grade in sent.items() if grade and grade not in STATES
            }, lms
        shutil.rmtree(copy)


@needs_landlock
def test_every_output_agrees_with_the_sums_through_a_whole_term(tmp_path):
    course, out, roster = tmp_path / "course", tmp_path / "out", tmp_path / "roster.csv"
    write_course(course, seed=1)
    roster.write_text(ROSTER)
    for name in DUE:
        grade_class(Batch(course, name, [], out, roster))
    with GradingService(course, out, jobs=1) as service:
        for who, name, values, days in WORK:
            work = notebook(*(f"{q} = {value}" for q, value in zip(POINTS, values, strict=True)))
            files, time = {f"{name}.ipynb": to_file(work)}, DUE[name] + timedelta(days=days)
            service.submit(who, name, files, time).graded.result()

    term = Term(out)
    term.expect(
        ada=(NOT_FINAL, 10, 8, 2),  # a blank came after her answers; 4 + 4 + 2; 4 + 4
        ben=(10, 9, 7, 0),  # 2 days late, on 2 slip days; 10 - 1; 10 - 3
        cyd=(8, MISSING, 4, 2),  # 4 + 4; nothing; 4
        dia=(MISSING, 6, 9, 0),  # nothing; 4 + 2; 3 days late, less 2 slip days: 10 - 1
        eve=(10, 8, MISSING, 2),
    )

    term.decide("attempt", "hw1", "decide", "ada", follow="Choose attempt 1")
    term.expect(exports=False, ada=(10, 10, 8, 2))
    term.decide("adjustment", "hw1", "decide", "cyd", kind="adjustment", points="1.5")
    term.expect(exports=False, cyd=(9.5, MISSING, 4, 2))  # 8 + 1.5
    term.decide("waiver", "hw1", "decide", "ben", kind="waived")
    term.expect(
        exports=False, ben=(10, 10, 8, 0)
    )  # the 2 days move on: 1 to hw2, and hw3 is 10 - (3 - 1)
    term.decide("excusal", "hw2", "decide", "cyd", kind="excused")
    term.expect(exports=False, cyd=(9.5, EXCUSED, 4, 2))
    term.decide("score", "hw1", "decide", "dia", kind="score", points="5")
    term.expect(exports=False, dia=(5, 6, 9, 0))
    term.decide("void", "hw2", "decisions", question="c", ruling="void")
    term.possible["hw2"] = "8"  # all lose c's 2 points, but Eve, who never had them
    term.expect(exports=False, ada=(10, 8, 8, 2), ben=(10, 8, 8, 0), dia=(5, 4, 9, 0))
    term.decide("gift", "hw3", "decisions", question="b", ruling="gift")
    term.expect(
        exports=False, cyd=(9.5, EXCUSED, 8, 2)
    )  # 4 + 4. Eve handed in nothing, and gets nothing
    term.decide("drop", "hw2", "drop", "eve")
    term.expect(exports=False, eve=None)
    term.decide("grant", "hw1", "slip-days", "dia", days="1")
    term.expect(exports=False, dia=(5, 4, 10, 0))  # 3 days late, on 2 + 1 slip days
    term.decide("extension", "hw3", "extensions", "ben", until="1 day")
    term.expect(ben=(10, 8, 9, 0))  # 10 - (3 - 1 - 1)

    # Another seed runs every notebook that counts again, and hw3 now takes Ada's c = 2.
    write_course(course, seed=2, right_in_hw3=(1, 2))
    assert all(grade_class(Batch(course, name, [], out, jobs=1)).graded >= 3 for name in DUE)
    term.expect(ada=(10, 8, 10, 2))

    # A third slip day runs no notebook, and grading one assignment takes it to all.
    with_two = term.rows
    with_three = {
        "ada": (10, 8, 10, 3),
        "ben": (10, 8, 10, 0),  # 1 day in hw2, and 3 - 1 in hw3
        "cyd": (9.5, EXCUSED, 8, 3),
        "dia": (5, 4, 10, 1),  # 3 + 1 - 3
    }
    for days, rows in ((3, with_three), (2, with_two)):
        write_course(course, seed=2, right_in_hw3=(1, 2), slip_days=days)
        if days == 3:  # the run that finishes an interrupted one lists its moves too
            with (
                patch("autograder.service.grade_class.publish", side_effect=KeyboardInterrupt),
                pytest.raises(KeyboardInterrupt),
            ):
                grade_class(Batch(course, "hw1", [], out))
        before, outcome = term.rows, grade_class(Batch(course, "hw1", [], out))
        assert outcome.graded == 0
        listed = {
            (each.name, WHO[move.student], move.new.total)
            for each in (outcome, *outcome.elsewhere)
            for move in each.moves
        }
        assert any(name != "hw1" for name, _, _ in listed)
        assert listed == {
            (name, who, new)
            for who, row in rows.items()
            for name, old, new in zip(DUE, before[who], row, strict=False)
            if old != new
        }
        term.expect(exports=False, **rows)

    term.undo("adjustment")
    term.expect(cyd=(8, EXCUSED, 8, 2))
    term.undo("waiver")
    term.expect(ben=(10, 7.2, 8, 0))  # hw1 takes both days again: 8 - 10% of 8; 10 - (3 - 1)
    term.undo("excusal")
    term.expect(cyd=(8, MISSING, 8, 2))
    term.undo("score")
    term.expect(dia=(MISSING, 4, 10, 0))
    term.undo("void")
    term.possible["hw2"] = "10"
    term.expect(ada=(10, 10, 10, 2), ben=(10, 9, 8, 0), dia=(MISSING, 6, 10, 0))
    term.undo("gift")
    term.expect(cyd=(8, MISSING, 4, 2))
    term.undo("grant")
    term.expect(dia=(MISSING, 6, 9, 0))
    term.undo("extension")
    term.expect(ben=(10, 9, 7, 0))
    term.undo("attempt")
    term.expect(ada=(NOT_FINAL, 10, 10, 2))
    # Nobody ran Eve's notebooks with the new seed while she was away.
    term.undo("drop")
    term.expect(eve=(NOT_FINAL, NOT_FINAL, MISSING, 2))
    assert not term.made

    write_course(course, seed=2, right_in_hw3=(1, 2), slip_days=None)
    (hw3,) = grade_class(Batch(course, "hw1", [], out, jobs=1)).elsewhere
    assert [(WHO[move.student], move.old.total, move.new.total) for move in hw3.moves] == [
        ("dia", 9, 7)
    ]
