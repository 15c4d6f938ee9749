"""A student in Chromium and in a real kernel, against a listening server."""

import io
import threading
from zipfile import ZipFile

import nbformat
import pytest
from jupyter_client.manager import start_new_kernel
from werkzeug.serving import make_server

from tests.service.inbox import until
from tests.tiny import RIGHT
from tests.web.accessibility import barriers, chromium  # noqa: F401
from tests.web.test_student import GOOD, WRONG, late, release, serve  # noqa: F401


@pytest.fixture
def site(serve):  # noqa: F811
    served = serve(late=late(1), max_attempts=5)
    server = make_server("127.0.0.1", 0, served.app, threaded=True)
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    yield served, f"http://127.0.0.1:{server.port}/sign-in?token={served.keys['s1']}"
    server.shutdown()


def test_from_the_link_to_a_regrade_request(site, browser):
    served, link = site
    page = browser.new_page()
    page.set_default_timeout(90_000)
    page.goto(link)
    found = barriers(page)
    page.get_by_role("link", name="Tiny").click()
    for content, passed in ((GOOD, 1), (WRONG, 0)):
        file = {"name": "tiny.ipynb", "mimeType": "application/json", "buffer": content}
        page.get_by_label("Your notebook").set_input_files(file)
        page.get_by_role("button", name="Hand in").press("Enter")
        page.get_by_text(f"{passed} of 1 public check passed").wait_for()
        found += barriers(page)
        page.get_by_role("link", name="All your attempts").click()
    found += barriers(page)
    release(served)
    until(lambda: "Ask for a regrade" in page.reload().text())
    found += barriers(page)
    page.get_by_role("link", name="Ask for a regrade").click()
    page.get_by_label("Question").select_option("double")
    page.get_by_label("What do you think").fill("It doubles.")
    page.get_by_role("button", name="Send the request").click()
    page.get_by_text("Your request was sent").wait_for()
    found += barriers(page)
    page.get_by_role("link", name="Read your report").click()
    page.get_by_text("Doubles any number").first.wait_for()
    assert found == []


def test_a_real_kernel_submits_from_the_handout(site, tmp_path, monkeypatch):
    served, link = site
    ZipFile(io.BytesIO(served.course.handout("tiny"))).extractall(tmp_path / "home")
    path = tmp_path / "home/tiny/tiny.ipynb"
    saved = nbformat.read(path, as_version=4)
    saved.cells += map(nbformat.v4.new_code_cell, (*RIGHT, "grader.submit()"))
    nbformat.write(saved, path)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "settings"))
    manager, client = start_new_kernel(cwd=path.parent)
    prompts, outputs = [], []

    def answer(message):
        prompts.append(message["content"]["password"])
        client.input(link)

    try:
        opening = 'from autograder import Notebook\ngrader = Notebook("tiny")'
        for code in (opening, *RIGHT, "grader.submit()", "grader.submit()"):
            reply = client.execute_interactive(
                code, allow_stdin=True, stdin_hook=answer, output_hook=outputs.append, timeout=150
            )
            assert reply["content"]["status"] == "ok", reply["content"]
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
    shown = str([each["content"] for each in outputs])
    uploads = served.course.attempts(served.accounts["s1"], "tiny")
    assert prompts == [True] and served.keys["s1"] not in shown
    assert len(uploads) == 2 and all(each.id in shown for each in uploads)
    assert "On the course server, 1 of 1 questions pass" in shown
    assert uploads[1].repeat and "4 attempts left" in shown and "3 attempts left" not in shown
