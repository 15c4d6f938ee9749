"""The LMS's roster on the People page, with the real server and its queue."""

from autograder.gradebook import accounts, lti_platforms, people
from autograder.gradebook.database import open_gradebook
from autograder.model.students import Student
from autograder.service import course_accounts, lti_people, lti_roster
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
        page.get_by_role("button", name="One person").click()
        page.get_by_text("are one person").wait_for()
        assert not lti_people.lookalikes(book, lti_platforms.linked(book))
        assert "Student One" not in [each.name for each in accounts.everyone(book)]
        until(lambda: {"77", "quiet@example.edu"} <= set(people.ids(book, "tiny")))


def started(book):
    return lti_roster.last_reading(book, lti_platforms.linked(book)).started
