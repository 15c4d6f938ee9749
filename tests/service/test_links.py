import csv
import io

import pytest
from click.testing import CliRunner

from autograder.cli import main
from autograder.gradebook.database import open_gradebook
from autograder.intake import course_roster
from autograder.web.keyrings import CourseKeyring
from tests import tiny

ROSTER = "id,name,email\n1,Avery,a@example.edu\n2,Blake,b@example.edu\n"


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def links(here):
    def run(*arguments, roster=None, to="links.csv", status=0):
        """The rows by name, or what was said if it was to fail."""
        if roster:
            (here / "roster.csv").write_text(roster, "utf-8")
            arguments += ("--roster", "roster.csv")
        done = CliRunner().invoke(main, ["links", *arguments, *(["--to", to] if to else [])])
        assert done.exit_code == status, done.output
        if status or not to:
            return done.output
        rows = csv.DictReader(io.StringIO((here / to).read_text("utf-8-sig")))
        return {row["name"]: row for row in rows}

    return run


@pytest.fixture
def owner(here):
    return lambda row: CourseKeyring(here / "grading").by_key(row["key"])


def test_everyone_gets_a_link_in_a_private_file_and_no_key_is_stored(links, owner, here):
    (here / "links.csv").touch(0o644)
    rows = links("--ta", "Ana <ana@example.edu>", "--url", "https://G.example.edu/", roster=ROSTER)
    assert list(rows["Avery"]) == ["student", "name", "email", "role", "link", "key"]
    assert [tuple(row.values())[:4] for row in rows.values()] == [
        ("1", "Avery", "a@example.edu", "student"),
        ("2", "Blake", "b@example.edu", "student"),
        ("", "Ana", "ana@example.edu", "ta"),
        ("", "instructor", "", "instructor"),
    ]
    assert (here / "links.csv").stat().st_mode & 0o777 == 0o600
    for name, row in rows.items():
        assert row["link"] == f"https://g.example.edu/sign-in?token={row['key']}"
        assert owner(row).name == name
        assert row["key"].encode() not in (here / "grading/gradebook.sqlite").read_bytes()


def test_a_name_is_no_formula_and_excel_can_read_it(links, here):
    assert "'=1+1" in links(roster="id,name\n1,=1+1\n2,Nguyễn\n")
    assert (here / "links.csv").read_bytes().startswith(b"\xef\xbb\xbf")


def test_a_longer_roster_breaks_no_link_and_the_file_is_whole(links, owner):
    first = links("--ta", "Ana", roster=ROSTER)
    second = links(roster=ROSTER + "3,Casey,c@example.edu\n")
    assert second == first | {"Casey": second["Casey"]}
    elsewhere = links(to="other.csv")
    assert {name: owner(row) for name, row in elsewhere.items()} == {
        name: owner(row) for name, row in second.items()
    }
    assert all(map(owner, second.values()))
    assert list(links("--only-new", roster=ROSTER + "4,Devon,\n", to="new.csv")) == ["Devon"]
    assert owner(second["Casey"])


def test_a_roster_with_other_ids_finds_the_same_people(links, owner):
    first = links(roster="name,email\nAvery,a@example.edu\n")
    assert links(roster=ROSTER)["Avery"]["key"] == first["Avery"]["key"]
    assert owner(first["Avery"]).student.id == "1"


def test_an_id_that_passes_to_someone_else_does_not_take_the_link_along(links, owner):
    first, other = links(roster=ROSTER), "id,name,email\n1,Casey,c@example.edu\n"
    assert "--renew 1" in links(roster=other, status=2)
    assert "--renew 1" in links(roster="id,name\n1,Blake\n2,Avery\n", status=2)
    assert owner(first["Avery"]).name == "Avery"
    assert owner(links(roster="id,name\n1,Avery Jones\n")["Avery Jones"]) == owner(first["Avery"])
    assert owner(links("--renew", "1", roster=other)["Casey"]).name == "Casey"
    assert not owner(first["Avery"])


def test_renewing_and_revoking_touch_one_person(links, owner):
    first = links(roster=ROSTER)
    renewed = links("--renew", "A@example.edu", to="one.csv")
    assert list(renewed) == ["Avery"]
    assert (owner(first["Avery"]), owner(renewed["Avery"]).name) == (None, "Avery")
    assert owner(first["Blake"])
    links("--revoke", "Blake", to=None)
    assert not owner(first["Blake"])
    assert "Blake" not in links(roster=ROSTER)
    assert owner(links("--renew", "2")["Blake"])


@pytest.mark.parametrize(
    ("arguments", "to", "said"),
    [
        (["--revoke", "nobody"], "x.csv", "Nobody in the course"),
        (["--revoke", "1", "--renew", "Avery"], "x.csv", "both"),
        (["--url", "http://grader.example.edu"], "x.csv", "https://"),
        (["--url", "https://example.edu/grader"], "x.csv", "must end after its host"),
        (["--ta", " "], "x.csv", "needs a name"),
        (["--roster", "roster.csv"], "roster.csv", "overwrite"),
        (["--renew", "1"], "roster.csv", "not a file of links"),
        ([], "assignments/links.csv", "students get"),
        ([], None, "--to"),
    ],
)
def test_a_wrong_call_changes_nothing(links, owner, here, arguments, to, said):
    first = links(roster=ROSTER)
    assert said in links(*arguments, to=to, status=2)
    assert all(map(owner, first.values()))
    assert (here / "roster.csv").read_text() == ROSTER


def test_a_file_that_cannot_be_written_renews_nothing(links, owner):
    first = links(roster=ROSTER)
    links("--renew", "1", to="roster.csv/x.csv", status=1)
    assert owner(first["Avery"])


def test_the_roster_given_last_is_the_courses(links, here):
    def members():
        with open_gradebook(here / "grading") as book:
            return [student.name for student in course_roster.members(book)]

    tiny.make_course(here)
    links(roster=ROSTER)
    work = tiny.hand_in(here / "work", **{"1": tiny.RIGHT})
    tiny.autograder(here, "grade", "tiny", work)
    assert {s: row["status"] for s, row in tiny.grades(here / "grading").items()} == {
        "1": "graded",
        "2": "missing",
    }
    (here / "short.csv").write_text("id,name\n1,Avery\n")
    tiny.autograder(here, "grade", "tiny", work, "--roster", "short.csv")
    assert members() == ["Avery"]
    links(roster=ROSTER)
    assert members() == ["Avery", "Blake"]


def test_it_says_whose_links_it_wrote_and_ended(links, here):
    def said(*arguments):
        return CliRunner().invoke(main, ["links", *arguments]).output

    links("--ta", "Ana", roster=ROSTER)
    assert "2 students, 1 TA, 1 instructor.\n" in (everyone := said("--to", "links.csv"))
    assert "version control" in everyone
    one = said("--renew", "Avery", "--to", "grading/one.csv")
    assert "links for 1 student.\n" in one and "ended for: Avery." in one
    assert "version control" not in one


def test_a_file_of_links_may_be_replaced_though_it_holds_no_key(links, here):
    (here / "links.csv").write_text(
        '\ufeff"Student";"Name";"Email";"Role";"Link";"Key"\r\n', "utf-8"
    )
    assert "Avery" in links(roster=ROSTER)
