"""`grader.submit()` against a stand-in server. tests/web/test_student.py has the real one."""

import getpass
import threading
from datetime import UTC, datetime
from pathlib import Path
from types import SimpleNamespace

import msgspec
import pytest
from werkzeug import Request, Response
from werkzeug.serving import make_server

from autograder.model.errors import Problem
from autograder.model.receipt import Receipt
from autograder.selfcheck import course_server, personal_link
from autograder.selfcheck import notebook as grader_module
from autograder.selfcheck.dry_run_findings import Findings
from tests.tiny import FULL, RIGHT, grading, make_course, scores

KEY = "s3cret-key"
RECEIPT = Receipt("r1", "tiny", "checked", datetime(2026, 3, 2, tzinfo=UTC), "abc", 1, 2, True)


@pytest.fixture
def server(tmp_path, monkeypatch, kernel):
    state = SimpleNamespace(seen=[], prompts=[], reply=Response(msgspec.json.encode(RECEIPT), 201))

    @Request.application
    def answer(request):
        state.seen.append((request.path, request.headers["Authorization"], request.get_data()))
        return state.reply

    listening = make_server("127.0.0.1", 0, answer)
    threading.Thread(target=listening.serve_forever, args=[0.01], daemon=True).start()
    state.typed = f"http://127.0.0.1:{listening.port}/sign-in?token={KEY}"
    monkeypatch.setattr(personal_link, "user_config_path", lambda *_, **__: Path.cwd() / "config")
    monkeypatch.setattr(getpass, "getpass", lambda text: state.prompts.append(text) or state.typed)
    monkeypatch.setattr(grader_module, "findings_of", lambda *_: Findings())
    kernel.run(*RIGHT)
    kernel.save(*RIGHT)
    yield state
    listening.shutdown()


def test_the_link_is_asked_for_once_and_stays_out_of_the_output_and_the_zip(server, kernel, capsys):
    kernel.grader.submit()
    kernel.grader.submit(files=["config"])
    shown = capsys.readouterr().out
    assert "2026-03-02 00:00:00 UTC" in shown and "2 attempts left" in shown
    assert KEY not in shown and len(server.prompts) == 1
    assert server.seen[1][:2] == ("/api/assignments/tiny/submissions", f"Bearer {KEY}")
    assert personal_link.links_file().stat().st_mode & 0o077 == 0
    assert kernel.zipped() == ["tiny.ipynb"]


def test_another_folder_is_not_sent_to_a_known_server_unasked(server, kernel, tmp_path):
    kernel.grader.submit()
    server.typed = ""
    assert personal_link.link_for(tmp_path / "other").key == KEY
    assert "press Enter to use the one for http://127.0.0.1" in server.prompts[1]


def test_a_redirect_is_not_followed(server, kernel):
    server.reply = Response(status=307, headers={"Location": "/elsewhere"})
    with pytest.raises(Problem, match="your key is not sent on"):
        kernel.grader.submit()
    assert len(server.seen) == 1


def test_a_refused_key_is_forgotten(server, kernel):
    kernel.grader.submit()
    server.reply = Response('{"error": "No longer valid."}', 401)
    for _ in range(2):
        with pytest.raises(Problem, match="Nothing was handed in: No longer valid"):
            kernel.grader.submit()
    assert len(server.prompts) == 2


@pytest.mark.parametrize("status", [200, 502])
def test_an_answer_that_is_no_receipt_claims_nothing(server, kernel, status):
    server.reply = Response("<html>", status)
    with pytest.raises(Problem, match=r"There is no receipt.*whether the work arrived"):
        kernel.grader.submit()


def test_a_long_queue_leaves_the_receipt(server, kernel, monkeypatch, capsys):
    monkeypatch.setattr(course_server, "WAIT_SECONDS", 0.2)
    server.reply = Response(msgspec.json.encode(msgspec.structs.replace(RECEIPT, state="queued")))
    kernel.grader.submit()
    shown = capsys.readouterr().out
    assert "Handed in" in shown and "not checked yet" in shown


@pytest.mark.parametrize(
    "typed",
    [
        KEY,
        f"http://course.example/sign-in?token={KEY}",
        f"http://localhost@course.example/sign-in?token={KEY}",
        f"https://course.example:port/sign-in?token={KEY}",
        f"https://course.example/sign-in?token={KEY}%0A",
    ],
)
def test_a_bad_link_is_refused_without_being_quoted(typed):
    with pytest.raises(Problem) as refused:
        personal_link.read_link(typed)
    assert KEY not in str(refused.value)


def test_it_does_nothing_in_a_dry_run_or_in_grading(kernel, tmp_path):
    cells = (*RIGHT[:2], f"grader.submit(new_link=True)\n{RIGHT[2]}")
    kernel.save(*cells)
    shown = repr(kernel.grader.export())
    assert "1 of 1 questions pass" in shown and "link" not in shown
    with grading(make_course(tmp_path / "course")) as grade:
        run = grade(*cells)
    assert scores(run) == FULL and not any(cell.error or cell.outputs for cell in run.cells)
