"""Every staff page and the report, on a phone and at a desk, in light and dark."""

from msgspec.structs import replace

from autograder.gradebook import assignments, shares
from autograder.gradebook.assignments import Fingerprint
from autograder.gradebook.shares import Plan, SharedBy
from autograder.model.records import Counterexample, Output
from autograder.model.students import Submission
from autograder.reports.publish import publish
from autograder.scoring.review_keys import handle
from tests.classroom import MULTIPLIED, QUIZ, give, hand_in, make_run
from tests.web.accessibility import barriers, chromium  # noqa: F401
from tests.web.test_browser import review

ADDRESS = "wolfeschlegelsteinhausenbergerdorff.maximiliana@students.mathematics.example.edu"
WIDE = (
    "$$"
    + " + ".join(f"x_{{{n}}}" for n in range(40))
    + "$$\n\n"
    + "|column" * 15
    + "|\n"
    + "|-" * 15
)
PAGES = [
    "",
    "students",
    "shares",
    "doubts",
    "history",
    "scores",
    "change?change=1",
    "question?question=solve",
    "question?question=why",
    "gallery?question=plot",
    f"group?question=solve&student={handle(ADDRESS)}&back={handle(ADDRESS)}",
    f"group?question=why&student={handle(ADDRESS)}",
    f"notebook?student={handle(ADDRESS)}",
]


def test_no_page_has_a_barrier_even_with_long_names_code_and_formulas(browser, book, out):
    matrix = "\n".join(["[" + "1.2345 " * 30 + "]"] * 30)
    failure = replace(MULTIPLIED, example=Counterexample(matrix, matrix, matrix))
    run = make_run(failure, "x = " + "A @ " * 60 + "b  # 'why'", WIDE, [Output("stdout", matrix)])
    hand_in(book, ADDRESS, run, "Maximiliana" * 6, Submission("a", late=True, notes=(ADDRESS,)))
    hand_in(book, f"2{ADDRESS}", submission=Submission("b", problem="unreadable", cause=ADDRESS))
    give(book, ADDRESS, "solve", comment=ADDRESS)
    shares.store(book, "quiz", Plan(SharedBy.QUESTION, {"why": "ana"}))
    assignments.save(book, replace(QUIZ, name="empty"), Fingerprint("first", "tools"))
    publish(book, out, "quiz")
    files = [out / "quiz/index.html", max((out / "quiz/feedback").glob("wolf*.html"))]
    with review(out) as links, browser.new_context() as context:
        page, found = context.new_page(), []
        page.goto(links["ana"])
        addresses = [page.url, *(f"{page.url}a/quiz/{each}" for each in PAGES)]
        for address in (*addresses, *(path.as_uri() for path in files)):
            assert page.goto(address).ok
            page.evaluate("document.querySelectorAll('details').forEach(d => d.open = true)")
            found += barriers(page)
        assert found == []
        paper = "getComputedStyle(document.body).backgroundColor"
        light = page.evaluate(paper)
        page.emulate_media(color_scheme="dark")
        assert page.evaluate(paper) != light
