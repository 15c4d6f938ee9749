"""The real command, in a real browser."""

import csv
import re
import subprocess
import sys
from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest
from msgspec.structs import replace
from playwright.sync_api import expect

from autograder.gradebook import people, submissions
from autograder.model.records import (
    CellError,
    CellResult,
    Counterexample,
    Failure,
    FailureKind,
    Output,
)
from autograder.model.students import Stray, Submission
from autograder.reports.publish import feedback_pages, publish
from tests.classroom import grades, hand_in, make_run, report
from tests.web.accessibility import chromium  # noqa: F401

AUTOGRADER = [sys.executable, "-m", "autograder"]


@contextmanager
def review(out, port=0):
    """Gives each TA's sign-in link."""
    options = ["--out", out, "--port", str(port), "--ta", "ana", "--ta", "bo"]
    command = [*AUTOGRADER, "review", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, encoding="utf-8") as server:
        try:
            yield {ta: server.stdout.readline().split()[-1] for ta in ("ana", "bo")}
        finally:
            server.terminate()


@pytest.fixture
def sign_in(browser, out):
    with review(out) as links:

        def open_page(ta, **options):
            page = browser.new_context(**options).new_page()
            page.goto(links[ta])
            return page

        yield open_page
        for context in browser.contexts:
            context.close()


def follow(page, *links):
    for name in links:
        page.get_by_role("link", name=name).first.click()
        page.wait_for_load_state()


def press(page, *keys):
    """The last key leads to another page."""
    with page.expect_navigation():
        for key in keys:
            page.keyboard.press(key)


def test_sign_in_comment_on_a_group_mark_by_keyboard_and_undo(sign_in, out):
    page = sign_in("ana")
    assert page.url.startswith("http://127.0.0.1:")
    assert "token" not in page.url
    follow(page, "Solve it", "Multiplied")
    page.keyboard.type("cSee lecture 3, just 1 page.")
    press(page, "Control+Enter")
    told = ["See lecture 3, just 1 page." in report(out, student) for student in grades(out)]
    assert told == [True, True, True, False, False]

    follow(page, "Questions")
    press(page, "Enter")
    expect(page.locator("h1")).to_contain_text("No answer found")
    press(page, "1", "0", "Enter")
    page.keyboard.type("12")
    expect(page.locator("output")).to_have_text("3 / 3")
    press(page, "Enter")
    press(page, "2", "Enter")
    last = page.locator(".variant h2").inner_text()
    press(page, "1", "Enter")
    expect(page.get_by_text("Nothing left here")).to_be_visible()
    assert sorted(row["why"] for row in grades(out).values()) == ["0", "0", "1", "2", "3"]

    marked = grades(out)
    page.once("dialog", lambda dialog: dialog.dismiss())
    page.keyboard.press("u")
    expect(page.get_by_text("Nothing left here")).to_be_visible()
    assert grades(out) == marked
    page.once("dialog", lambda dialog: dialog.accept())
    press(page, "u")
    expect(page.locator(".variant h2")).to_have_text(last)
    (undone,) = (row for row in grades(out).values() if row["name"] == last)
    assert (undone["why"], undone["total"]) == ("", "")
    assert "not marked yet" in report(out, undone["student"])
    press(page, "2", "Enter")
    page.goto((out / "quiz" / "feedback" / f"{undone['student']}.html").as_uri())
    expect(page.locator(".score")).to_have_text("3.5 / 6")
    expect(page.get_by_text("Names the residual")).to_be_visible()

    upload = out / "upload.csv"
    export = ["export", "quiz", "--format", "blackboard", "--out", out, "--to", upload]
    subprocess.run([*AUTOGRADER, *export], check=True)
    _, *rows = csv.reader(upload.read_text("utf-8").splitlines())
    assert [row[-1] for row in rows] == [row["total"] for row in grades(out).values()]


def test_the_second_of_two_tas_sees_the_firsts_mark_before_replacing_it(sign_in, out):
    ana, bo = sign_in("ana"), sign_in("bo")
    for page, score in ((ana, "1"), (bo, "2")):
        follow(page, "Solve it", "Multiplied")
        page.get_by_label("Score").fill(score)
        page.get_by_label("Comment").fill(f"Worth {score}")
    expect(bo.get_by_text("ana is here")).to_be_visible()
    press(ana, "Control+Enter")
    press(bo, "Control+Enter")
    expect(bo.get_by_role("alert")).to_contain_text("ana gave it: 1 of 2; “Worth 1”")
    expect(bo.get_by_label("Comment")).to_have_value("Worth 2")
    assert grades(out)["s1"]["solve"] == "1"
    press(bo, "Enter")
    assert grades(out)["s1"]["solve"] == "2"
    ana.once("dialog", lambda dialog: dialog.accept())
    press(ana, "u")
    expect(ana.get_by_role("alert")).to_contain_text("bo has changed that mark since")
    assert "Worth 2" in report(out, "s1")
    expect(ana.get_by_role("button", name="Undo")).to_have_count(0)


def test_what_was_typed_outlives_a_refusal_another_page_and_a_lost_sign_in(sign_in, out):
    page = sign_in("ana")
    follow(page, "Solve it", "Multiplied")
    here, comment = page.url, page.get_by_label("Comment")
    page.get_by_label("Score").fill("99")
    comment.fill("Typed with care")
    press(page, "Control+Enter")
    press(page, "j")
    expect(comment).to_have_value("")
    press(page, "k")
    expect(comment).to_have_value("Typed with care")

    cookies = page.context.cookies()
    page.context.clear_cookies()
    page.get_by_label("Score").fill("1")
    press(page, "Control+Enter")
    expect(page.get_by_text("Typed with care")).to_be_visible()
    page.context.add_cookies(cookies)
    page.goto(here)
    press(page, "Enter")
    assert "Typed with care" in report(out, "s1")
    page.goto(here)
    expect(page.locator("#draft")).to_be_hidden()


def test_a_save_after_a_restart_keeps_the_comment(browser, out):
    with browser.new_context() as context:
        page = context.new_page()
        with review(out) as links:
            page.goto(links["ana"])
            follow(page, "Solve it", "Multiplied")
            page.get_by_label("Comment").fill("Typed with care")
        with review(out, urlsplit(page.url).port) as links:
            press(page, "Control+Enter")
            expect(page.get_by_text("Typed with care")).to_be_visible()
            page.goto(links["ana"])
            follow(page, "Solve it", "Multiplied")
            press(page, "Enter")
            assert "Typed with care" in report(out, "s1")


SCRIPT = (
    "\"'></pre></title></textarea><script>ran()</script><img src=x onerror=ran()>"
    "<svg onload=ran()></svg> [a](javascript:ran()) $\\text{<img src=x onerror=ran()>}$"
)
# These show no further text of a student's, or are downloaded.
REPEATS = r"/next|group.*&student=|question=plot|\.csv"
ARMED = """() => [...document.querySelectorAll("*")].filter((node) =>
    node.matches("body script, [href^='javascript'], [src='x']")
    || node.getAttributeNames().some((name) => name.startsWith("on"))).length"""


def test_script_from_a_student_runs_in_no_page_even_without_the_content_policy(sign_in, book, out):
    svg = f'<svg xmlns="http://www.w3.org/2000/svg" onload="ran()">{SCRIPT}</svg>'
    outputs = [Output(kind, SCRIPT) for kind in ("stdout", "text", "html", "markdown", "latex")]
    outputs += [Output("svg", svg), Output("png", image=SCRIPT.encode())]
    example = Counterexample(SCRIPT, SCRIPT, SCRIPT)
    failure = Failure(
        SCRIPT,
        SCRIPT,
        f"raised:{SCRIPT}",
        example,
        2,
        1,
        staff=SCRIPT,
        kind=FailureKind.RAISED,
        exception=SCRIPT,
    )
    run = make_run(failure, SCRIPT, SCRIPT, outputs)
    cell = CellResult(5, "raw", SCRIPT, error=CellError(SCRIPT, SCRIPT, 1), notes=(SCRIPT,))
    run = replace(run, cells=(*run.cells, cell), notes=(SCRIPT,))
    for student in list(people.entries(book, "quiz")):
        people.withdraw(book, "quiz", student.student.id)
    hand_in(book, SCRIPT, run, SCRIPT, Submission(SCRIPT, notes=(SCRIPT,)))
    hand_in(book, "b", submission=Submission(SCRIPT, problem="unreadable", cause=SCRIPT))
    submissions.save_strays(book, "quiz", "download", [Stray(SCRIPT, SCRIPT)])
    publish(book, out, "quiz")

    page, ran = sign_in("ana", bypass_csp=True), []
    page.expose_function("ran", lambda: ran.append(page.url))
    follow(page, "Solve it", "Raised")
    page.get_by_label("Comment").fill(SCRIPT)
    press(page, "Control+Enter")
    files = [out / "quiz/index.html", *feedback_pages(book, out, "quiz").values()]
    seen, waiting = set(), {page.url, *(path.as_uri() for path in files)}
    while waiting:
        seen.add(address := waiting.pop())
        assert page.goto(address).ok
        assert page.evaluate(ARMED) == 0, address
        links = page.eval_on_selector_all("a[href^='/']", "all => all.map(a => a.href)")
        waiting |= {link.split("#")[0] for link in links if not re.search(REPEATS, link)} - seen
    assert len(seen) > 15
    assert not ran
    page.evaluate("ran()")
    assert ran
