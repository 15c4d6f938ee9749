"""What TAs and instructors look at and decide."""

from urllib.parse import urlencode

from autograder.gradebook import assignments, changes, people, submissions
from autograder.gradebook.database import Gradebook
from autograder.model.answer_groups import PASSED
from autograder.scoring.review_keys import handle
from autograder.web import groups
from benchmarks.pages.stopwatch import Browser, found, hidden
from benchmarks.pages.term import MARKED, RELEASED, student

A = f"/a/{MARKED}"
WHY = {"reason": "Timing"}


def of(number: int) -> str:
    return f"student={handle(student(number).id)}"


def undo(who: Browser, book: Gradebook, label: str, name: str = MARKED) -> None:
    who.post(f"/a/{name}/undo", label, change=changes.history(book, name)[0].id)


def look(ta: Browser) -> None:
    ta.get("/", "Home, first after a start")
    ta.get("/term", "All grades, first after a start")
    latest = found(r"change=(\d+)", ta.get(f"{A}/history"))
    pages = {
        "Home": "/",
        "Home, one section": "/?section=S00",
        "Style sheet": "/base.css",
        "Static file": "/static/review.css",
        "All grades": "/term",
        "All grades as CSV": "/term.csv",
        "Questions": f"{A}/",
        "Students": f"{A}/students",
        "Students, searched": f"{A}/students?find=12",
        "Notebook": f"{A}/notebook?{of(0)}",
        "Report": f"{A}/report?{of(0)}",
        "One student's decisions": f"{A}/decide?{of(0)}",
        "One student's slip days": f"{A}/slip-days?{of(0)}",
        "Decisions": f"{A}/decisions",
        "History": f"{A}/history",
        "History, one section": f"{A}/history?section=S00",
        "One change": f"{A}/change?change={latest}",
        "Moved scores": f"{A}/scores",
        "Not final": f"{A}/doubts",
        "Shares": f"{A}/shares",
    }
    for label, address in pages.items():
        ta.get(address, label)


def mark(ta: Browser, book: Gradebook) -> None:
    questions = assignments.load(book, MARKED).questions
    sorted_out = {q: groups.of_question(book, MARKED, q) for q in questions}
    written = next(q for q in questions if q.manual)
    code = max((q for q in questions if not q.manual), key=lambda q: len(sorted_out[q]))
    drawn = max(questions, key=lambda q: len(sorted_out[q][0].members[0].answer.figures))
    figure = sorted_out[drawn][0].members[0].answer.figures[0]
    answer = f"{A}/group?question={written.id}&{of(1)}"
    mistake, passed = (
        f"{A}/group?{urlencode({'question': code.id, 'group': key.id})}"
        for key in (sorted_out[code][0].key, PASSED)
    )
    ta.get(f"{A}/question?question={code.id}", "A question's groups")
    ta.get(f"{A}/question?question={written.id}", "A written question's answers")
    ta.get(f"{A}/gallery?question={drawn.id}", "Gallery")
    ta.get(f"/figure/{figure}", "A figure")
    ta.get(mistake, "The commonest mistake")
    ta.get(passed, "All who passed")
    ta.get(answer, "A written answer")
    ta.fill(answer, "mark", "Mark a written answer", item=0, comment="Good.")
    ta.get(f"{A}/next", "Next to mark, after a change")
    undo(ta, book, "Undo that mark")
    ta.get("/", "Home, after a change")
    box = found(r'name="doubt" value="(\w+)"', ta.get(f"{A}/doubts"))
    ta.post(f"{A}/doubts", "Settle a doubt", action="verdict", verdict="accept", doubt=box)
    undo(ta, book, "Undo that settlement")
    ta.post(f"{A}/names", "Hide names")
    ta.post(f"{A}/names")
    ta.fill(mistake, "mark", "Comment on the commonest mistake", comment="See the notes.")


def decide(boss: Browser, book: Gradebook) -> None:
    """Student 0 is late everywhere, so each decision moves slip days too."""
    boss.confirm(f"{A}/decide?{of(0)}", "Excuse", kind="excused", **WHY)
    undo(boss, book, "Undo an excusal")
    boss.confirm(f"{A}/decide?{of(29)}", "Give a score", kind="score", points=1, **WHY)
    slips = f"{A}/slip-days?{of(0)}"
    boss.confirm(slips, "Grant slip days", **hidden(boss.get(slips), "grant"), days=2, **WHY)

    boss.get(f"{A}/extensions", "Extensions")
    boss.fill(f"{A}/extensions?{of(0)}", "extend", "Give an extension", until="2 days")
    undo(boss, book, "Undo an extension")
    shared = f"{A}/extensions/shared?for={handle('section S00')}"
    boss.get(shared, "A section's extension")
    boss.confirm(shared, "Extend for a section", "extend", until="2 days", **WHY)

    owner = people.owners(book, MARKED)[student(10).id]
    first = min(submissions.handed_in(book, MARKED, [owner])[owner])
    attempt = f"{A}/attempt?{of(10)}&attempt={first}"
    shown = boss.get(attempt, "Choose an attempt: preview")
    boss.post(attempt, "Choose an attempt: save", **hidden(shown, "choose"), **WHY)

    for number, label in ((11, "Drop"), (12, "")):
        shown = boss.get(f"{A}/drop?{of(number)}", label and f"{label}: preview")
        boss.post(
            f"{A}/drop?{of(number)}", label and f"{label}: save", **hidden(shown, "drop"), **WHY
        )
    boss.get(f"{A}/dropped", "Dropped students")
    boss.post(f"{A}/dropped", "Take a student back", student=handle(student(11).id), **WHY)
    boss.fill(f"{A}/shares", "section", "Share out", evenly="yes", among=["ana", "bo"])

    boss.get("/people", "People")
    person = found(r'.*href="(/people/\d+)"', boss.get("/people?q=s0020"))
    shown = boss.get(person, "One person")
    generation = found(r'"generation" value="(\d+)"', shown)
    boss.post(person, "Renew a link", action="renew", generation=generation)


def answer_regrade(ta: Browser) -> None:
    ta.get(f"/a/{RELEASED}/regrades", "Regrade requests")
    address = f"/a/{RELEASED}/regrade?request=1"
    fields = hidden(ta.get(address, "A regrade request"), "answer")
    ta.post(address, "Answer it with a score", **fields, answer="You are right.", score=0.5)


def compare(ta: Browser) -> None:
    listed = ta.get(f"{A}/similarity", "Similarity")
    ta.get(f"{A}/similarity.csv", "Similarity as CSV")
    ta.get(found(r'href="([^"]*/similarity/pair[^"]*)"', listed), "A similar pair")
    with ta.watch("Compare again, until the list is there"):
        ta.post(f"/a/{RELEASED}/similarity")
        ta.client.application.extensions["comparer"].start(RELEASED).join()


def decide_for_class(boss: Browser, book: Gradebook) -> None:
    boss.get(f"{A}/release", "Release")
    boss.post(f"{A}/release", "Release the grades", action="release")
    void = {"question": assignments.load(book, RELEASED).questions[0].id, "ruling": "void"}
    boss.confirm(f"/a/{RELEASED}/decisions", "Void a question", **void, **WHY)
    undo(boss, book, "Undo the voiding", RELEASED)
