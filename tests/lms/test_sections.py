import zipfile
from contextlib import chdir

import pytest
from click.testing import CliRunner

from autograder.cli import main
from autograder.gradebook import sent
from autograder.lms.roster import read_roster
from autograder.lms.unused_columns import unused_columns
from tests.intake.handins import DOWNLOADS, TEMPLATES
from tests.lms.test_grade_export import export, rows


@pytest.mark.parametrize("heading", ["Section", "section ", "Lab Section", "Section Name"])
def test_a_student_who_is_listed_in_two_sections_has_both(tmp_path, heading):
    path = tmp_path / "roster.csv"
    path.write_text(f"id,name,{heading}\n1,Ada,Tue\n2,Bo,Mon\n1,Ada,Mon\n3,Cy,\n")
    assert [each.section for each in read_roster(path).distinct] == ["Mon; Tue", "Mon", ""]


@pytest.mark.parametrize(
    ("canvas", "cells", "expected"),
    [
        (False, ["A", "B and A", "B, C", "C | A;B"], ["A", "A; B", "B; C", "A; B; C"]),
        (False, ["Mon and Wed 9", "Mon and Wed 2", "Fri, 10am"], None),
        (False, ["Lab 10", "lab  10", "Lab 10; Lab 2"], ["Lab 10", "Lab 10", "Lab 2; Lab 10"]),
        (False, ["3.0", "3", "003", "n/a"], ["3", "3", "003", ""]),
        (True, ["A, B, and C", "D"], ["A; B; C", "D"]),
        (True, ["L1 and X", "L1 and Y", "L2 and Y"], ["L1; X", "L1; Y", "L2; Y"]),
        (True, ["Law and Data", "Law and Data and X"], ["Law and Data", "Law and Data; X"]),
        (True, ["Law and Data"], None),
    ],
)
def test_a_cell_is_split_only_where_it_lists_sections(tmp_path, canvas, cells, expected):
    rows = "".join(f'{n},P{n},"{cell}"\n' for n, cell in enumerate(cells, 1))
    path = tmp_path / "roster.csv"
    path.write_text(f"ID,{'Student' if canvas else 'Name'},Section\n{rows}")
    assert [each.section for each in read_roster(path).distinct] == (expected or cells)


@pytest.mark.parametrize(
    ("heading", "hint"),
    [
        ("Secton", "'Section'"),
        ("Recitation", "'Section'"),
        ("Extention", "'Extension'"),
        ("Project group", "'Group'"),
        ("Mail address", "'Email' is read"),
        ("Status", "drops nobody"),
        ("Lab 3 (4711)", ""),
        ("Major", ""),
    ],
)
def test_an_unused_column_has_a_hint_if_it_looks_known(tmp_path, heading, hint):
    path = tmp_path / "roster.csv"
    path.write_text(f"id,Email,{heading},Empty\n1,a@example.edu,x,\n")
    (found,) = unused_columns(read_roster(path))
    assert found.heading == heading and hint in found.hint and bool(hint) == bool(found.hint)


def test_an_unused_column_is_named_once_by_grade_or_links(course):
    roster = "id,name,Major,Extension\n1,Ada,Maths,2\n"
    (course.root / "links-roster.csv").write_text(roster)
    call = ["links", "--roster", "links-roster.csv", "--to", "links.csv"]
    with chdir(course.root):
        first, second = (CliRunner().invoke(main, call).output for _ in range(2))
    assert "'Major' is not used" in first and "Only `grade --roster` reads it" in first
    assert "Wrote" in second and "not used" not in second
    roster = "id,name,MAJOR,Secton\n1,Ada,Maths,A\n"
    told = [[n for n in course.take(roster=roster).notices if "not used" in n] for _ in range(2)]
    hint = "If it is meant as 'Section', give it that heading."
    assert told == [[f"roster.csv: the column 'Secton' is not used. {hint}"], []]


@pytest.mark.parametrize("template", [None, TEMPLATES["canvas"]])
def test_export_writes_and_sends_only_the_section(course, template):
    course.download(DOWNLOADS["canvas"], roster=TEMPLATES["canvas"])
    done = export(course, "canvas", "--section", " a", template=template)
    assert done.exit_code == 0 and "not in the gradebook" not in done.output, done.output
    assert [row[1] for row in rows(course)[2:]] == ["40101", "40102"]
    assert set(sent.load(course.book, "systems", None)) == {"40101", "40102"}
    with zipfile.ZipFile(next(course.root.glob("up*.zip"))) as feedback:
        assert len(feedback.namelist()) == 2
    refused = export(course, "canvas", "--section", "C")
    assert refused.exit_code == 2 and "There are: 'A', 'B'" in refused.output


@pytest.mark.parametrize("lms", TEMPLATES)
def test_an_exports_own_columns_are_not_named(tmp_path, lms):
    (path := tmp_path / "roster.csv").write_text(TEMPLATES[lms], "utf-8")
    assert unused_columns(read_roster(path)) == []
