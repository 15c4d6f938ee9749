import threading

from werkzeug.serving import make_server

from autograder.gradebook import regrade_requests
from autograder.scoring.review_keys import handle
from tests.classroom import QUIZ, give, grades, set_quiz
from tests.web.accessibility import barriers, chromium  # noqa: F401


def test_staff_extend_release_and_answer_on_pages_without_barriers(browser, app, book, out):
    late = {"due": "2026-03-02", "timezone": "Europe/London", "extensions": {"s2": 2}}
    set_quiz(book, late=late)
    give(book, "s1", "solve", comment="See the hint.")
    regrade_requests.ask(book, QUIZ, "s1", "solve", f"Line one\n<b>and</b> {'long' * 60}")
    server = make_server("127.0.0.1", 0, app, threaded=True)
    threading.Thread(target=server.serve_forever).start()
    page, home = browser.new_page(), f"http://127.0.0.1:{server.port}"

    def press(role, name):
        page.get_by_role(role, name=name).click()
        page.wait_for_load_state()
        assert barriers(page) == []

    try:
        page.goto(f"{home}/sign-in?token=token-a")
        page.goto(f"{home}/a/quiz/extensions")
        page.select_option("[name=student]", label="Blake (s2)")
        page.get_by_role("button", name="Go on").click()
        page.fill("[name=until]", "9 March 2100 5pm")
        press("button", "Save the extension")
        press("link", "Release")
        assert "Blake, until Tue 2100-03-09 17:00 GMT" in page.inner_text("main")
        page.get_by_role("button", name="Release now").click()
        press("link", "Regrades")
        press("link", "Solve it: Avery")
        page.fill("[name=answer]", "You are right.")
        page.fill("[name=score]", "2")
        page.get_by_role("button", name="Send the answer").click()
        page.get_by_text("0 waiting").wait_for()

        page.goto(f"{home}/a/quiz/decide?student={handle('s3')}")
        page.get_by_text("Excuse the student").click()
        page.fill("#excused [name=reason]", "Ill")
        page.click("#excused button")
        page.get_by_role("button", name="Save the decision").click()
        page.locator(".saved").wait_for()
        page.go_back()  # to the answer to a form, which the browser must not offer to send again
        assert "Decided so far" in page.inner_text("main")
    finally:
        page.close()
        server.shutdown()
    assert grades(out)["s1"]["solve"] == "2"
