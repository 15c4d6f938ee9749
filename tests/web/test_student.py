"""Students' pages and the API, on the real queue and sandbox."""

import io
import json
import re
import sqlite3
from contextlib import ExitStack, closing
from datetime import UTC, datetime, timedelta
from hashlib import sha256
from zipfile import ZipFile

import pytest
from msgspec.structs import replace

from autograder.gradebook import spool
from autograder.model.records import Cell, Run, Status
from autograder.notebooks.writer import to_file
from autograder.web import request_context
from tests.service.inbox import configure, totals, until
from tests.tiny import QUADRUPLE, RIGHT, VALUE, grades, make_course, notebook
from tests.web.client import settle
from tests.web.served import Served, token

API = "/api/assignments/tiny/submissions"
WRITTEN = Cell("markdown", "### Why double?\n\nIt makes more.")
GOOD = to_file(notebook(*RIGHT))
WRONG = to_file(notebook(VALUE, "def double(n):\n    raise ValueError('<img src=x>')", QUADRUPLE))
ONLY_PUBLIC = to_file(notebook("x = 1", "def double(n):\n    return 6", QUADRUPLE))


def day(offset):
    return f"{datetime.now(UTC) + timedelta(days=offset):%Y-%m-%d} 12:00"


def late(offset, **more):
    return {"due": day(offset), "timezone": "Asia/Tokyo", "percent_per_day": 10, **more}


@pytest.fixture
def serve(tmp_path):
    def start(**entry):
        configure(root := make_course(tmp_path / "course", call_seconds=3), **entry)
        served = stack.enter_context(closing(Served(root, tmp_path / "out")))
        until(served.course.assignments)
        return served

    with ExitStack() as stack:
        yield start


def post(served, content, who="s1"):
    data = {"file": (io.BytesIO(content), "tiny.ipynb")}
    return served.client().post(API, data=data, headers=served.bearer(who))


def checked(served, content, who="s1"):
    posted = post(served, content, who)
    assert posted.status_code == 201, posted.text

    def look():
        told = served.client().get(posted.location, headers=served.bearer(who)).json
        return told["state"] == "checked" and told

    return until(look)


def release(served):
    boss = served.client("instructor")
    form = token(boss) | {"action": "release"}
    assert boss.post("/a/tiny/release", data=form).status_code == 303


def test_receipts_results_and_warnings(serve):
    served = serve(late=late(-2), max_attempts=3)
    first = checked(served, GOOD)
    assert first["digest"] == sha256(GOOD).hexdigest() and first["arrived"].endswith("+09:00")
    assert (first["attempt"], first["attempts_left"], first["counts"]) == (1, 2, True)
    assert [c["outcome"] for q in first["questions"] for c in q["checks"]] == ["passed"]
    assert "is late" in first["warnings"][0] and first["student"] == "Avery"

    broken = checked(served, b"not a notebook")
    assert "could not be read" in broken["warnings"][0]
    assert (broken["attempts_left"], broken["counts"]) == (2, False)

    labelled = json.loads(to_file(notebook("y = 1")))
    labelled["metadata"]["otter"] = {"assignment_name": "other"}
    other = checked(served, json.dumps(labelled).encode())
    assert "another assignment" in other["warnings"][0] and not other["counts"]

    worse = checked(served, WRONG)
    assert "This does worse than attempt 1 on: About double." in worse["warnings"]
    page = served.client("s1").get(f"/course/tiny/uploads/{worse['id']}").text
    assert "&lt;img" in page and "<img" not in page and "JST" in page

    handout = ZipFile(io.BytesIO(served.client("s1").get("/course/tiny/handout.zip").data))
    assert "is blank" in checked(served, handout.read("tiny/tiny.ipynb"))["warnings"][0]
    refused = post(served, GOOD)
    assert refused.status_code == 409 and "attempts" in refused.json["error"]


def test_the_page_takes_several_files_and_gives_them_back_to_their_owner_alone(serve):
    served = serve()
    own, other = served.client("s1"), served.client("s2")

    def upload(*files):
        parts = [(io.BytesIO(content), name) for name, content in files]
        return own.post("/course/tiny/uploads", data=token(own) | {"file": parts})

    assert upload(("", b"")).status_code == 400
    assert "same name" in upload(("a.ipynb", GOOD), ("a.ipynb", WRONG)).text
    address = upload(("tiny.ipynb", GOOD), ("../é.py", b"y = 1")).location
    back = ZipFile(io.BytesIO(own.get(f"{address}/files").data))
    assert {n: back.read(n) for n in back.namelist()} == {"tiny.ipynb": GOOD, "é.py": b"y = 1"}
    page = own.get(upload(("a.html", b"<script>")).location + "/files")
    assert (page.mimetype, page.data) == ("application/octet-stream", b"<script>")

    real = address.rpartition("/")[2]
    for form in ("/course/tiny/uploads/{}", "/course/tiny/uploads/{}/result", address + "/files"):
        theirs, missing = (other.get(form.replace(real, "{}").format(i)) for i in (real, "0" * 16))
        assert theirs.status_code == missing.status_code == 404
        assert "You have no upload" in theirs.text and "You have no upload" in missing.text
    theirs, missing = (
        other.get(f"/api/submissions/{i}", headers=served.bearer("s2")) for i in (real, "0" * 16)
    )
    assert (theirs.status_code, theirs.json) == (404, missing.json)
    assert other.post(API, headers=served.bearer("s2")).status_code == 400
    assert other.post(API).status_code == 401


def test_too_large_and_too_often_are_refused_in_plain_words(serve):
    served = serve()
    own, huge = served.client("s1"), {"CONTENT_LENGTH": str(10**9)}
    for address in (API, "/course/tiny/uploads"):
        form = token(own) | {"file": (io.BytesIO(GOOD), "tiny.ipynb")}
        refused = own.post(address, data=form, headers=served.bearer("s1"), environ_overrides=huge)
        assert refused.status_code == 413 and "An upload may have at most" in refused.text
    refused = until(lambda: (reply := post(served, b"x")).status_code != 201 and reply)
    assert refused.status_code == 429 and 0 < int(refused.headers["Retry-After"]) <= 60
    assert "too often" in refused.json["error"]


def test_attempts_say_why_they_were_not_checked_and_none_is_offered_after_release(serve):
    served = serve(max_attempts=3)
    receipt = f"/course/tiny/uploads/{checked(served, GOOD)['id']}"
    checked(served, b"%PDF-1.4")
    student = served.client("s1")
    page = student.get("/course/tiny/").text
    assert page.index(">unreadable<") < page.index("Attempt 1") < page.index("This one counts")
    page = student.get(receipt).text
    assert "2 attempts left" in page and "hand in again" in page

    release(served)
    page = student.get(receipt).text
    assert "attempts left" not in page and "hand in again" not in page
    form = token(student) | {"file": (io.BytesIO(GOOD), "tiny.ipynb")}
    refused = student.post("/course/tiny/uploads", data=form)
    assert refused.status_code == 409 and refused.text.count("takes no more uploads") == 1


def test_a_form_from_an_ended_sign_in_says_that_nothing_was_saved(serve):
    served = serve()
    for client, status in ((served.client(), 401), (served.client("s1"), 403)):
        form = {"file": (io.BytesIO(GOOD), "tiny.ipynb")}
        refused = client.post("/course/tiny/uploads", data=form)
        assert refused.status_code == status and "Nothing was handed in." in refused.text
    refused = served.client("s1").post("/course/tiny/regrades", data={"text": "My <long> plea"})
    assert refused.status_code == 403 and "My &lt;long&gt; plea" in refused.text


def test_nothing_shows_before_it_opens(serve):
    served = serve(opens=f"{day(2)} +00:00")
    own = served.client("s1")
    assert "tiny" not in own.get("/course/").text.lower()
    for page in ("", "handout.zip", "report", "regrades"):
        assert own.get(f"/course/tiny/{page}").status_code == 404
    missing = own.post("/api/assignments/none/submissions", headers=served.bearer("s1"))
    early = post(served, GOOD)
    assert (early.status_code, early.json) == (404, missing.json)


def test_hidden_results_wait_for_the_release_and_for_an_extension(serve):
    served = serve(late=late(1, extensions={"s2": "3 days"}))
    told = {who: checked(served, n, who) for who, n in (("s1", GOOD), ("s2", ONLY_PUBLIC))}
    assert told["s1"]["questions"] == told["s2"]["questions"]
    assert told["s1"]["warnings"] == told["s2"]["warnings"]
    own, extended = served.client("s1"), served.client("s2")
    assert "your own due date" in extended.get("/course/").text
    until(lambda: served.course.queue().ungraded == 0)

    def sees_nothing(client):
        assert "Your grade" not in client.get("/course/tiny/").text
        assert client.get("/course/tiny/report").status_code == 404
        form = token(client) | {"question": "double", "text": "Why?"}
        assert client.post("/course/tiny/regrades", data=form).status_code == 404

    sees_nothing(own)
    release(served)
    sees_nothing(extended)
    assert post(served, GOOD, "s2").status_code == 201
    assert post(served, WRONG).status_code == 409
    report = until(lambda: "Doubles any" in (r := own.get("/course/tiny/report")).text and r)
    assert '<a href="/course/tiny/">Back' in report.text
    assert "sandbox" in report.headers["Content-Security-Policy"]
    assert "No work of yours" in served.client("s3").get("/course/tiny/").text


def test_a_grade_that_is_not_final_and_a_regrade(serve):
    served = serve()
    checked(served, to_file(notebook(*RIGHT, WRITTEN)))
    release(served)
    own = served.client("s1")
    page = until(lambda: "Ask for a regrade" in (text := own.get("/course/tiny/").text) and text)
    assert "not final" in page and "<output>" not in page

    def ask(text):
        form = token(own) | {"question": "tiny_why", "text": text}
        return own.post("/course/tiny/regrades", data=form)

    assert ask(" ").status_code == 400
    assert ask("<b>Look</b>").status_code == 303
    again = ask("My second thought")
    assert "still waiting" in again.text and "My second thought" in again.text
    ana, address = served.client("ana"), "/a/tiny/regrade?request=1"
    seen = re.search(r'"seen" value="(.*?)"', ana.get(address).text)[1]
    form = token(ana) | {"seen": seen, "answer": "It <i>stands</i>.", "score": "0.5"}
    assert ana.post(address, data=form).status_code == 303
    assert "<output>4.5 / 5</output>" in own.get("/course/tiny/").text
    page = own.get("/course/tiny/regrades").text
    assert "&lt;b&gt;Look" in page and "It &lt;i&gt;stands" in page
    assert "this question is now 0.5 / 1." in page


def test_work_after_a_report_was_read_is_not_final_until_staff_accept_it(serve):
    served = serve()
    for who in ("s1", "s2"):
        checked(served, ONLY_PUBLIC, who)
    release(served)
    own, boss = served.client("s1"), served.client("instructor")
    until(lambda: "Doubles any" in own.get("/course/tiny/report").text)
    boss.post("/a/tiny/release", data=token(boss) | {"action": "take_back"})
    for who in ("s1", "s2"):
        checked(served, GOOD, who)
    totals(served.out, {"s1": "4", "s2": "4"})
    reasons = {who: "saw_feedback" in row["not_final"] for who, row in grades(served.out).items()}
    assert reasons == {"s1": True, "s2": False}
    assert settle(served.client("ana"), "accept", "tiny").status_code == 303
    assert "saw_feedback" not in grades(served.out)["s1"]["not_final"]


def test_a_fault_of_the_server_is_told_as_one_and_gives_no_receipt(serve, monkeypatch):
    served = serve()
    own, ana = served.client("s1"), served.client("ana")
    form = token(own) | {"file": (io.BytesIO(GOOD), "tiny.ipynb")}
    with monkeypatch.context() as patch:
        patch.setattr(spool, "KEPT_FREE", 1 << 62)
        for refused in (post(served, GOOD), own.post("/course/tiny/uploads", data=form)):
            assert refused.status_code == 503 and "it is not handed in" in refused.text
    assert served.course.attempts(served.accounts["s1"], "tiny") == []
    assert "Uploads are refused" in ana.get("/").text

    def locked(*_):
        raise sqlite3.OperationalError("database is locked")

    monkeypatch.setattr(request_context, "open_gradebook", locked)
    for refused in (post(served, GOOD), own.get("/course/tiny/")):
        assert refused.status_code == 503 and "Try again soon" in refused.text
        assert "sqlite" not in refused.text
    for address in ("/", "/a/tiny/"):
        refused = ana.get(address)
        assert refused.status_code == 503 and "database is locked" in refused.text


def test_a_held_upload_is_told_as_our_fault_and_keeps_its_time(serve, monkeypatch):
    served = serve()
    first = checked(served, GOOD)
    (upload,) = served.course.attempts(served.accounts["s1"], "tiny")
    held = replace(upload, run=Run(Status.HELD, staff="Traceback of a hidden check"))
    monkeypatch.setattr(served.course, "attempts", lambda *_: [held])
    own = served.client("s1")
    told = own.get(f"/api/submissions/{upload.id}", headers=served.bearer("s1"))
    assert (told.json["state"], told.json["arrived"]) == ("queued", first["arrived"])
    part = own.get(f"/course/tiny/uploads/{upload.id}/result")
    assert part.status_code == 202
    for text in (told.text, part.text):
        assert "That is not your fault" in text and "Traceback" not in text


def test_the_same_work_again_is_told_so_and_is_no_later_for_it(serve):
    served = serve(late=late(-2))
    on_time = datetime.now(UTC) - timedelta(days=5)
    served.course.receive(served.accounts["s1"], "tiny", {"old name.ipynb": GOOD}, on_time)
    (warning,) = checked(served, GOOD)["warnings"]
    assert "same work as attempt 1" in warning
    assert "is late" in checked(served, WRONG)["warnings"][0]
    page = served.client("s1").get("/course/tiny/").text
    assert [", late" in row for row in page.split("<li>")[1:]] == [True, False, False]
