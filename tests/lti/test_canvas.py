"""The steps and claims of docs/lti-canvas.md, against a stand-in with Canvas's rules."""

from urllib.parse import urlencode

import pytest
import requests

from autograder.gradebook import accounts, lti_platforms, lti_users
from autograder.gradebook.accounts import Role
from autograder.gradebook.database import open_gradebook
from autograder.service import lti_roster
from autograder.service.lti_sending import LIST_EVERY, LONGEST_WAIT
from tests.classroom import quiz_book  # noqa: F401
from tests.lti.canvas import TEST_STUDENT, Canvas
from tests.lti.grades import Linked
from tests.lti.launching import listening
from tests.lti.platform import INSTRUCTOR, LTI, MEMBERSHIP, TA
from tests.lti.test_launch import FRAME, assert_refused, found
from tests.web.served import token


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with listening(tmp_path_factory.mktemp("canvas")) as tool:
        yield tool


@pytest.fixture
def tool(server):
    with Canvas() as lms:
        server.lms = lms
        lms.enrol("teacher", INSTRUCTOR, name="Teacher One")
        yield server
    server.lti("remove")


@pytest.fixture
def installed(tool):
    tool.lms.install(tool.client().get("/lti/canvas.json").json)
    assert tool.lti("add", *tool.lms.add_arguments()).exit_code == 0
    return tool


def test_from_dynamic_registration_to_a_students_launch(tool):
    lms, client, boss = tool.lms, tool.client(), tool.client("instructor")
    address = found("<textarea.*?>(.*?)<", boss.post("/lti", data=token(boss)))
    query = urlencode(lms.registration_query())
    assert client.post(f"{address.removeprefix(tool.url)}&{query}").status_code == 200
    assert lms.placements == {
        "course_navigation": (f"{tool.url}/lti/launch", True),
        "assignment_selection": (f"{tool.url}/lti/choose", False),
        "link_selection": (f"{tool.url}/lti/choose", False),
    }

    # The app is added to the course, with another deployment than the registration named.
    refusal = tool.launch(client, "teacher", link=lms.context_id)
    assert_refused(client, refusal, "Link this course")
    boss.post(found('href="(/lti/confirm.*?)"', refusal), data=token(boss))
    other = {f"{LTI}deployment_id": lms.account_deployment_id}
    assert_refused(client, tool.launch(client, "teacher", claims=other), "deployment")

    login = client.post("/lti/login", data=lms.login("teacher", deep=True), headers=FRAME)
    page = client.post("/lti/launch", data=lms.authorize(login.location), headers=FRAME)
    choice = {"ticket": found('"ticket" value="(.*?)"', page), "assignment": "tiny"}
    back = client.post("/lti/choose", data=choice)
    answer = {"JWT": found('"JWT" value="(.*?)"', back)}
    assert requests.post(found('action="(.*?)"', back), answer).ok

    lms.enrol("learner", name="Student One")
    assert tool.launch(client, link="deep1").location == "/course/tiny/"
    with open_gradebook(tool.out) as book:
        reading = lti_roster.read(book, tool.out, lti_platforms.linked(book))
    assert (reading.error, reading.students) == ("", 1)


def test_a_frame_leaves_the_hint_for_the_tab_where_it_works_once(installed):
    tool, client = installed, installed.client()
    page = client.post("/lti/login", data=tool.lms.login("teacher"), headers=FRAME)
    button = found('href="(/lti/login.*?)"', page)
    form = tool.lms.authorize(client.get(button).location)
    assert client.post("/lti/launch", data=form).status_code == 303
    client = tool.client()
    form = tool.lms.authorize(client.get(button).location)
    assert_refused(client, client.post("/lti/launch", data=form), "already been consumed")


def test_launches_without_a_link_of_their_own_share_nothing(installed):
    tool, course = installed, installed.lms.context_id
    tool.lms.enrol("learner", name="Student One")
    named = {f"{LTI}custom": {"assignment": "tiny"}}
    assert tool.launch(tool.client(), link=course, claims=named).location == "/course/tiny/"
    assert tool.launch(tool.client(), link=course).location == "/course/"
    boss = tool.client()
    home = boss.get(tool.launch(boss, "teacher", link=course).location)
    assert "Choose an assignment" not in home.text and not tool.links()


def test_the_roster_and_launches_agree_on_who_is_who(installed):
    tool, lms = installed, installed.lms
    lms.enrol("known", name="Avery", id=41, login="s1", lis_person_sourcedid="s1")
    lms.enrol("first", name="Student Two", id=42, sections=["Lab, late"])
    lms.enrol("second", name="Student Two")  # every variable of theirs stays as typed
    lms.enrol("third", name="Student Two")
    lms.enrol("both", (*TA, *INSTRUCTOR), name="Assistant One")
    lms.enrol("test", TEST_STUDENT, name="Test Student")
    lms.enrol("observer", [f"{MEMBERSHIP}#Mentor"])
    lms.enrol("inactive", status="Inactive")
    for user in ("teacher", "second", "third", "test"):
        assert tool.launch(tool.client(), user).status_code == 303
    for user in ("observer", "inactive", "administrator"):
        client = tool.client()
        assert_refused(client, tool.launch(client, user), "Only the course's")
    with open_gradebook(tool.out) as book:
        platform = lti_platforms.linked(book)
        reading = lti_roster.read(book, tool.out, platform)
        users = lti_users.everyone(book, platform)
        held = {user.member.user_id: accounts.get(book, user.account) for user in users}
    assert (reading.error, reading.students, reading.dropped) == ("", 4, 0)
    assert len({account.id for account in held.values()}) == len(held) == 7
    assert held["known"].id == tool.accounts["s1"].id and held["both"].role == Role.TA
    assert (held["first"].student.ids["canvas"], held["first"].student.section) == (
        "42",
        "Lab, late",
    )


@pytest.fixture
def course(book, tmp_path):
    """Three final, released grades."""
    with Canvas() as lms, open_gradebook(tmp_path) as own_book:
        course = Linked(book, lms)
        course.start(own_book)
        course.mark(s1=1, s2=2, s3=3)
        course.release()
        yield course


def test_grades_wait_for_publishing_and_for_the_quota_and_use_no_attempt(course):
    lms, column = course.lms, course.link()
    lms.unpublished.add(column)
    course.run()
    assert not lms.grades(column) and course.troubled == 3
    lms.unpublished.clear()
    lms.throttled, before = 1, course.sends
    course.run(after=LONGEST_WAIT)
    assert course.sends == before and not lms.throttled
    course.run(after=LONGEST_WAIT)
    assert lms.grades(column) == {"u1": 4, "u2": 5, "u3": 6} and not lms.attempts


def test_a_column_out_of_nothing_gets_no_grade_until_it_has_points(course):
    lms, column = course.lms, course.link(maximum=0)
    course.run()
    assert not lms.grades(column) and course.troubled == 3 and len(lms.items) == 1
    lms.items[column]["scoreMaximum"] = 12
    course.run(after=LIST_EVERY)
    assert lms.grades(column) == {"u1": 8, "u2": 10, "u3": 12} and not course.troubled
