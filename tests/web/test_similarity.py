"""From stored work to the list of alike pairs: the command, earlier terms, and the staff pages."""

import csv
import html
import re
import threading
import zipfile
from types import SimpleNamespace
from urllib.parse import urljoin

import pytest
from click.testing import CliRunner
from msgspec.structs import replace

from autograder.cli import main
from autograder.gradebook import assignments, changes, people, starters
from autograder.intake.take_in import take_in
from autograder.model.records import Cell, Failure
from autograder.notebooks.writer import to_file
from autograder.reports.publish import publish
from autograder.scoring.review_keys import handle
from autograder.service.similarity import background, listing
from autograder.similarity.records import Shares
from autograder.web import similarity
from tests import tiny
from tests.classroom import QUIZ, grades, hand_in, make_run, set_quiz
from tests.web.accessibility import barriers, chromium  # noqa: F401
from tests.web.client import app_for, csrf, send, signed_in, undo
from tests.web.test_browser import review

LIST = "/a/quiz/similarity"
RARE = """def eliminate(rows, rhs):
    for pivot in range(len(rows) - 1):
        for below in range(pivot + 1, len(rows)):
            factor = rows[below][pivot] / rows[pivot][pivot]
            rows[below] = rows[below] - factor * rows[pivot]
            rhs[below] -= factor * rhs[pivot]
    return back_substitute(rows, rhs, tolerance=3e-7)
x = eliminate(A.copy(), b.copy())"""
SAID = "The <script>wobbly</script> residual is never quite zero, so we settle for its shadow."
SLIP = Failure("Wrong.", mistake="forgot_to_pivot")


@pytest.fixture
def out(book, tmp_path):
    """Two of twelve share rare code, a sentence and a mistake."""
    for n in range(10):
        hand_in(book, f"s{n}", make_run(written=f"Reason {n}."))
    hand_in(book, "=ann", make_run(SLIP, RARE, SAID), "Avery")
    hand_in(book, "bo", make_run(SLIP, RARE.replace("factor", "k"), SAID), "Blake")
    return tmp_path


def run(out, *options, status=0):
    done = CliRunner().invoke(main, ["similarity", "quiz", "--out", str(out), *map(str, options)])
    assert done.exit_code == status, (done.output, done.exception)
    return done.output


def rows(out):
    with (out / "quiz" / "similarity.csv").open(newline="", encoding="utf-8") as sheet:
        return list(csv.reader(sheet))


def pairs(out):
    return [tuple(row[:2]) for row in rows(out)[1:]]


def change(book, student, **fields):
    entry = people.entry(book, "quiz", student)
    people.enrol(book, "quiz", replace(entry.student, **fields), entry.submission_id)


def first_pair(client):
    return html.unescape(re.search(r'href="([^"]*/pair[^"]*)"', client.get(LIST).text)[1])


def test_the_csv_lists_the_pair_and_no_other_file_changes(book, out):
    publish(book, out, "quiz")
    before = {path: path.read_bytes() for path in (out / "quiz").rglob("*") if path.is_file()}
    run(out)
    publish(book, out, "quiz")
    heading, (a, b, score, questions) = rows(out)
    assert heading == ["student_a", "student_b", "score", "questions"]
    assert (a, b, sorted(questions.split()[:2])) == ("'=ann", "bo", ["solve", "why"])
    assert float(score) > 0
    assert {path: path.read_bytes() for path in before} == before


def test_a_list_that_is_cut_says_so(book, out, monkeypatch):
    monkeypatch.setattr(listing, "LEAST_LIMIT", 1)
    assert "Only the likeliest" not in run(out)
    hand_in(book, "cy", make_run(SLIP, RARE, SAID))
    assert "Only the likeliest 2 pairs" in run(out) and len(pairs(out)) == 2


def test_an_empty_class_gives_an_empty_list(book, tmp_path):
    assert "No two" in run(tmp_path)
    assert pairs(tmp_path) == []


def test_members_of_one_group_are_not_compared(book, out):
    change(book, "=ann", group="Team 1")
    change(book, "bo", group="team 1")
    run(out)
    assert pairs(out) == []


def test_what_was_handed_out_is_not_evidence(book, out):
    for student in ("=ann", "bo"):
        hand_in(book, student, make_run(None, RARE, SAID))
    starters.save(
        book, "quiz", [Cell("code", RARE), Cell("code", "plt.plot(x)"), Cell("markdown", SAID)]
    )
    run(out)
    assert pairs(out) == []


def test_one_download_is_not_one_group(book, tmp_path):
    with zipfile.ZipFile(download := tmp_path / "submissions.zip", "w") as archive:
        for n, name in enumerate(("ann", "bo")):
            archive.writestr(f"{name}_10{n}_55{n}_quiz.ipynb", to_file(tiny.notebook(RARE)))
    take_in(book, assignments.load(book, "quiz"), [], [download], None)
    assert "Not graded yet" in run(tmp_path)
    assert pairs(tmp_path) == [("100", "101")]


def test_a_groups_one_notebook_is_one_work(book, out):
    bo = people.entry(book, "quiz", "bo")
    people.enrol(book, "quiz", replace(bo.student, id="cy", name="Casey"), bo.submission_id)
    run(out)
    assert pairs(out) == [("'=ann", "bo")]
    assert "Blake, Casey (a group)" in signed_in(app_for(out), "token-a").get(LIST).text


def test_an_earlier_term_is_remembered_and_never_joins_the_class(book, out, tmp_path_factory):
    hand_in(book, "bo", make_run())
    old = tiny.hand_in(tmp_path_factory.mktemp("old") / "spring", zed=[RARE], yan=["x = 1"])
    (old / "broken.ipynb").write_text("{")
    assert "broken.ipynb" in run(out, "--earlier", old)
    assert "and 2 from spring." in run(out, "--earlier", old)
    (old / "zed.ipynb").unlink()
    run(out)
    assert [(a, b, asked) for a, b, _, asked in rows(out)[1:]] == [("'=ann", "spring/zed", "solve")]
    publish(book, out, "quiz")
    assert len(grades(out)) == 12
    client = signed_in(app_for(out), "token-a")
    assert "zed (earlier term: spring)" in client.get(first_pair(client)).text
    assert "It has: spring." in run(out, "--forget", "autumn", status=2)
    run(out, "--forget", "spring")
    assert pairs(out) == []


def test_two_terms_downloads_may_have_one_name(book, out, tmp_path_factory):
    for term in ("spring", "autumn"):
        download = tmp_path_factory.mktemp(term, numbered=False) / "submissions.zip"
        with zipfile.ZipFile(download, "w") as archive:
            for attempt in ("zed_100_551", "zed_100_552", "yan_101_553"):
                archive.writestr(f"{attempt}_quiz.ipynb", to_file(tiny.notebook(RARE)))
        said = run(out, "--earlier", download)
    assert "2 from autumn/submissions.zip, and 2 from submissions.zip" in said
    assert "No notebook" in run(out, "--earlier", tmp_path_factory.mktemp("empty"), status=2)


def test_the_page_compares_and_shows_what_is_shared(out, monkeypatch):
    monkeypatch.setattr(similarity, "PATIENCE_SECONDS", None)
    client = signed_in(app_for(out), "token-a")
    assert "Nothing has been compared" in client.get(LIST).text
    listed = client.post(LIST, data=csrf(client), follow_redirects=True).text
    assert "Avery and Blake" in listed and "out of date" not in listed
    page = client.get(first_pair(client)).text
    assert page.count("<mark") >= 10 and "Nobody else wrote it" in page
    assert "<script>wobbly" not in page and "&lt;script&gt;wobbly" in page
    assert not re.search("cheat|copied|plagiar", listed + page, re.IGNORECASE)
    assert client.get(f"{LIST}.csv").data == (out / "quiz" / "similarity.csv").read_bytes()
    client.post("/a/quiz/names", data=csrf(client))
    assert not re.search(
        "Avery|Blake|=ann", client.get(LIST).text + client.get(first_pair(client)).text
    )


def test_pages_answer_during_a_comparison_and_tell_of_its_failure(out, monkeypatch):
    done, calls = threading.Event(), []

    def slow_failure(command, **_):
        calls.append(command)
        done.wait()
        return SimpleNamespace(returncode=1, stderr="Error: The disk is full.\n")

    monkeypatch.setattr(background.subprocess, "run", slow_failure)
    monkeypatch.setattr(similarity, "PATIENCE_SECONDS", 0)
    client = signed_in(app := app_for(out), "token-a")
    for _ in range(2):
        assert "being compared" in client.post(LIST, data=csrf(client), follow_redirects=True).text
    thread = app.extensions["comparer"].start("quiz")
    done.set()
    thread.join()
    assert len(calls) == 1 and "The disk is full." in client.get(LIST).text
    with listing.lock(out, "quiz"):
        assert "being compared" in client.get(LIST).text


def test_new_work_puts_the_list_out_of_date_and_leaves_the_evidence(book, out):
    run(out)
    client = signed_in(app_for(out), "token-a")
    hand_in(book, "bo", make_run(), "Blake")
    assert "out of date" in client.get(LIST).text
    page = client.get(first_pair(client)).text
    assert "Other work now counts for Blake" in page and page.count("back_substitute") >= 2


def test_a_drop_and_a_section_narrow_the_list_at_once(book, out):
    change(book, "bo", section="A")
    change(book, "s1", section="B")
    run(out)
    client = signed_in(app_for(out), "token-a")
    address = first_pair(client)
    assert "Blake" in client.get(f"{LIST}?section=A").text
    assert "Blake" not in client.get(f"{LIST}?section=B").text
    people.set_dropped(book, "quiz", ["bo"])
    assert "Blake" not in client.get(LIST).text and "bo" not in client.get(f"{LIST}.csv").text
    assert client.get(address).status_code == 404
    people.set_dropped(book, "quiz", [])
    assert "out of date" not in client.get(address).text


def test_the_file_follows_a_drop_and_its_undo(book, out):
    run(out)
    client, path = signed_in(app_for(out), "token-a"), out / "quiz/similarity.csv"
    before = path.read_text()
    assert "bo" in before
    publish(book, out, "quiz")
    send(client, f"/a/quiz/drop?student={handle('bo')}", "drop", reason="Left")
    assert "bo" not in path.read_text()
    undo(client, changes.history(book, "quiz")[0].id)
    assert path.read_text() == before


def test_the_pages_have_no_barrier(browser, book, out):
    long_line = f"{RARE}\nlabel = '{'wide' * 60}'"
    hand_in(book, "bo", make_run(SLIP, long_line, SAID), "Maximiliana" * 6)
    run(out)
    with review(out) as links, browser.new_context() as context:
        page = context.new_page()
        page.goto(links["ana"])
        page.goto(urljoin(page.url, LIST))
        assert barriers(page) == []
        page.click(".alike a")
        assert page.locator("mark").count() and barriers(page) == []


def test_a_name_that_the_assignment_requires_is_no_shared_naming(book, out):
    def shared_names():
        (pair,) = listing.compare_class(out, "quiz").comparison.pairs
        found = (each for match in pair.matches for each in match.evidence)
        return next(each.text for each in found if each.shares == Shares.NAMES).split(", ")

    assert {"eliminate", "pivot"} <= {*shared_names()}
    solve, *others = QUIZ.questions
    set_quiz(book, questions=(replace(solve, defines=("x", "eliminate")), *others))
    assert {"eliminate", "pivot"} & {*shared_names()} == {"pivot"}
