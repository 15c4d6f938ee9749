"""The LMS's roster on the People page, with the real server and its queue."""

import io

import nbformat

from autograder.gradebook import accounts, lti_platforms, people, uploads
from autograder.gradebook.database import open_gradebook
from autograder.model.students import Student
from autograder.service import course_accounts, lti_people, lti_roster
from autograder.service.served_course import entry_of_account
from tests.lti.launching import linked, listening
from tests.service.inbox import until
from tests.web.accessibility import barriers, chromium  # noqa: F401


def test_the_button_reads_the_roster_and_staff_settle_a_namesake(tmp_path, browser):
    with listening(tmp_path) as tool, linked(tool), open_gradebook(tool.out) as book:
        course_accounts.add_students(book, [Student("77", "One, Student", {"sis": "77"})])
        tool.lms.enrol("quiet", name="<b>Quiet</b>", email="quiet@example.edu")
        page = browser.new_page()
        page.goto(tool.lms.course_page("teacher", framed=False))
        page.wait_for_url(f"{tool.url}/a/**")
        page.goto(f"{tool.url}/people")
        tool.lms.fail("members", 503, skip=1)
        page.get_by_role("button", name="Read the roster now").click()
        assert "503" in page.get_by_role("alert").inner_text()
        page.get_by_role("button", name="Read the roster now").click()
        page.get_by_text("2 students, read").wait_for()
        assert lti_roster.read_if_due(tool.out, lambda: started(book) + 3599) is None
        assert lti_roster.read_if_due(tool.out, lambda: started(book) + 3601).students == 2
        assert not barriers(page)
        own = next(each for each in accounts.everyone(book) if each.name == "Student One")
        bearer = {"Authorization": f"Bearer {accounts.new_key(book, own)}"}
        form = {
            "file": (io.BytesIO(nbformat.writes(nbformat.v4.new_notebook()).encode()), "tiny.ipynb")
        }
        api = tool.client()
        sent = api.post("/api/assignments/tiny/submissions", data=form, headers=bearer).json
        until(lambda: (each := uploads.get(book, sent["id"])) and each.submission)
        page.get_by_role("button", name="One person").click()
        page.get_by_text("are one person").wait_for()
        assert not lti_people.lookalikes(book, lti_platforms.linked(book))
        assert "Student One" not in [each.name for each in accounts.everyone(book)]
        joined = course_accounts.find(book, "77")
        until(lambda: "77" in entry_of_account(book, joined, "tiny").student.ids.values())
        assert entry_of_account(book, joined, "tiny").submission
        assert len(tool.course.attempts(joined, "tiny")) == 1
        assert api.get(f"/api/submissions/{sent['id']}", headers=bearer).status_code == 200
        assert "quiet@example.edu" in people.ids(book, "tiny")


def started(book):
    return lti_roster.last_reading(book, lti_platforms.linked(book)).started
