"""Grade return as staff and an administrator meet it: its page, and a real server."""

import math
import signal
from contextlib import closing

import pytest
from msgspec.structs import replace

from autograder.gradebook import lti_outbox, people
from autograder.gradebook.database import open_gradebook
from autograder.lms.lti.tool_key import KEY_FILE
from tests.classroom import quiz_book  # noqa: F401
from tests.lti.grades import Linked, key
from tests.lti.platform import StandIn
from tests.service.inbox import until
from tests.tiny import make_course, needs_landlock
from tests.web.running import serve
from tests.web.served import Served, token

pytestmark = needs_landlock
PAGE = "/a/quiz/lms"


@pytest.fixture
def course(book):
    with StandIn("moodle") as lms:
        course = Linked(book, lms, size=4)
        course.column = course.link()
        course.mark(s1=0, s2=1, s3=2, s4=3)
        course.release()
        yield course


def test_every_grade_arrives_through_refusals_a_hang_and_a_kill(course, book, tmp_path):
    lms, root = course.lms, make_course(tmp_path / "course")
    (tmp_path / KEY_FILE).write_text(key().private_pem)
    lms.fail("scores", 422, user="u1")
    lms.fail("scores", 429, user="u2", retry_after="1")
    hung = lms.fail("scores", hang=True, applied=True, user="u4")
    with serve(root, "--port", 0, "--out", tmp_path) as server:
        assert hung.reached.wait(60)
        server.kill()
        assert server.wait() == -signal.SIGKILL
    assert lms.grades(course.column) == {"u3": 5}
    assert lti_outbox.cell(book, course.platform, lms.item_url(course.column), "u4").maybe

    course.mark(s3=0.5, s4=1.5)
    latest = {"u1": 3, "u2": 4, "u3": 3.5, "u4": 4.5}
    with serve(root, "--port", 0, "--out", tmp_path) as server:
        lms.tool_keys = f"http://127.0.0.1:{server.port}/lti/keys"
        until(lambda: lms.grades(course.column) == latest)
        hung.release.set()  # the dead server's score reaches the gradebook last
        assert hung.finished.wait(60)
        assert lms.grades(course.column) == latest
        course.mark(s1=3)
        until(lambda: lms.grades(course.column) == latest | {"u1": 6})


def test_staff_see_what_fails_and_what_the_lms_still_holds(course, tmp_path):
    lms = course.lms
    lms.fail("scores", 422, times=math.inf, user="u1", body='{"error": "<b>unpublished</b>"}')
    with (
        closing(Served(make_course(tmp_path / "course"), tmp_path)) as served,
        open_gradebook(tmp_path) as own_book,
    ):
        ta, boss = served.client("ana"), served.client("instructor")

        def press(client, address=PAGE, **fields):
            assert client.post(address, data=token(client) | fields).status_code == 303
            course.run()

        course.start(own_book)
        course.run()
        course.mark(s2=None)
        course.run()
        assert "Look at 2 grades that the LMS lacks" in ta.get("/").text
        page = ta.get(PAGE).text
        for words in ("Arrived 2", "answered 422", "still holds 1 grade", "is not final."):
            assert words in page
        entry = people.entry(own_book, "quiz", "s1")
        people.enrol(own_book, "quiz", replace(entry.student, section="A"), entry.submission_id)
        narrowed = ta.get(f"{PAGE}?section=A").text
        assert "Needs a look 1" in narrowed and "Arrived 0" in narrowed
        assert "Look at 1 grade that the LMS lacks" in ta.get("/?section=A").text
        assert ">s1</span>" in page, "the id tells namesakes apart"
        assert "<b>unpublished" not in page and "Stop sending" not in page

        lms.heal()
        course.mark(s2=2)
        press(ta)
        assert lms.grades(course.column) == {"u1": 3, "u2": 5, "u3": 5, "u4": 6}
        assert "the LMS" not in ta.get("/").text

        lms.held.clear()
        press(boss, f"{PAGE}/change", action="stop")
        press(boss, f"{PAGE}/change", action="again")
        assert not lms.held
        lms.fail("scores", 429, retry_after="60")
        press(boss, f"{PAGE}/change", action="resume")
        assert "Grades are not reaching the LMS" in ta.get("/").text
        course.run(60)
        assert len(lms.held) == 4
