from datetime import datetime

import openpyxl
import pytest

from autograder.lms.roster import read_roster
from autograder.model.errors import WrongCall
from tests.intake.handins import TEMPLATES

CLEAN = "id,name,extension\n007,Zoë Núñez,2 days\n8,Bo Li,\n"
EXPECTED = [("007", "Zoë Núñez", "2 days"), ("8", "Bo Li", "")]


def read(tmp_path, content):
    path = tmp_path / "roster.csv"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return read_roster(path).distinct


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("cp1252"),
        "Class list, spring\n\n" + CLEAN + ",,\n\nTotal,2,\n",
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN + CLEAN,
        f"```\n{CLEAN}```\nPrinted on Monday\n",
        CLEAN.replace("007", '"=""007"""'),
        "EXTENSION,Surname,First name,Student no.\n2 days,Núñez,Zoë,007\nN/A,Li,Bo,8.0\n",
    ],
)
def test_as_people_save_it(tmp_path, content):
    assert [(s.id, s.name, s.extension) for s in read(tmp_path, content)] == EXPECTED


def test_xlsx_keeps_what_the_sheet_shows(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet()
    for row in [["id", "name", "extension"], [7, "Ann", datetime(2026, 3, 5)], ["008", "Bo", 2]]:
        sheet.append(row)
    sheet["A2"].number_format, sheet["C2"].number_format = "000", "yyyy-mm-dd"
    book.save(tmp_path / "roster.xlsx")
    students = read_roster(tmp_path / "roster.xlsx").students.values()
    assert [(s.id, s.extension) for s in students] == [("007", "2026-03-05"), ("008", "2")]


@pytest.mark.parametrize(
    "lms, ids",
    [
        ("canvas", {"canvas": "40101", "username": "z_nunez", "sis": "0071501"}),
        ("moodle", {"moodle": "7701", "email": "z@example.edu"}),
        ("blackboard", {"username": "z_nunez"}),
        ("brightspace", {"username": "z_nunez", "sis": "0071501"}),
    ],
)
def test_each_lms_export(tmp_path, lms, ids):
    students = read(tmp_path, TEMPLATES[lms])
    assert (len(students), students[0].ids) == (5, ids)
    assert students[0].name in ("Zoë Núñez", "Núñez, Zoë")


def test_moodle_gives_times_and_extensions(tmp_path):
    status = '"No submission - Extension granted until: Thursday, 5 March 2026, 5:00 PM"'
    students = read(tmp_path, TEMPLATES["moodle"].replace('"No submission"', status))
    assert students[1].handed_in == datetime(2026, 3, 2, 21, 14)
    assert students[4].extension == "Thursday, 5 March 2026, 5:00 PM"


@pytest.mark.parametrize(
    "content, message",
    [
        ("", "no header row"),
        ("id,name\n", "lists no students"),
        ("id,name\n1,Ann\n1,Bo\n", "row 3: row 2 has the same id"),
        ("name\nAnn\nAnn\n", "Add an id column"),
        ("id,name\n1,Ek, Ann\n", "row 2: it has more cells"),
        ('id,name\n1,"Ann\n2,Bo\n', "never closed"),
        ("id,name\n1.23E+11,Ann\n", "rounded an id"),
        ("id,extension\n1,03/04/2026\n", "row 2: '03/04/2026' can mean more than one day"),
        ("id,ID\n1,2\n", "two columns"),
        ("id\n" + "1\n" * 50_000, "over the limit"),
        (b"PK\x03\x04", "not a readable xlsx"),
        (b"\xd0\xcf\x11\xe0\0\0\0", "neither CSV text nor xlsx"),
    ],
    ids=range(12),
)
def test_refusals_name_the_cause(tmp_path, content, message):
    with pytest.raises(WrongCall, match=message):
        read(tmp_path, content)
