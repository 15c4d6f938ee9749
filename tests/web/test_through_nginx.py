"""An assignment from link to regrade: Chromium, the manual's nginx with TLS, and a real server."""

import csv
import os
from zipfile import ZipFile

import nbformat
import pytest
from jupyter_client.manager import start_new_kernel

from tests.service.inbox import totals
from tests.tiny import DOUBLE, QUADRUPLE, autograder, grades, make_course
from tests.web.accessibility import barriers, chromium  # noqa: F401
from tests.web.running import free_port, needs_nginx, nginx, serve

pytestmark = needs_nginx
ANSWERS = ("x = 41", DOUBLE, QUADRUPLE)


@pytest.fixture
def links(tmp_path):
    course, port = make_course(tmp_path / "course"), free_port()
    url = f"https://localhost:{port}"
    (course / "roster.csv").write_text("id,name,email\ns1,Avery,a@example.edu\ns2,Blake,\n")
    people = ("--roster", "roster.csv", "--ta", "Ana")
    autograder(course, "links", *people, "--url", url, "--to", "links.csv")
    with (
        serve(course, "--port", 0, "--url", url) as server,
        nginx(tmp_path / "nginx", port, server.port),
        (course / "links.csv").open() as file,
    ):
        yield {row["name"]: row["link"] for row in csv.DictReader(file)}


def submit_from_a_kernel(folder, link, certificate):
    """What `grader.submit()` showed."""
    own = {"REQUESTS_CA_BUNDLE": certificate, "XDG_CONFIG_HOME": folder.parent, "no_proxy": "*"}
    environment = os.environ | {name: str(value) for name, value in own.items()}
    manager, client = start_new_kernel(cwd=folder, env=environment)
    opening, shown = 'from autograder import Notebook\ngrader = Notebook("tiny")', []
    try:
        reply = client.execute_interactive(
            "\n".join((opening, *ANSWERS, "grader.submit()")),
            allow_stdin=True,
            stdin_hook=lambda _: client.input(link),
            output_hook=shown.append,
            timeout=150,
        )
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
    assert reply["content"]["status"] == "ok", reply["content"]
    return str([each["content"] for each in shown])


def follow(page, *names):
    for name in names:
        page.get_by_role("link", name=name).first.click()


def press(page, name):
    page.get_by_role("button", name=name).click()


def test_from_the_link_to_an_answered_regrade_request(links, browser, tmp_path):
    def opened(link):
        page = browser.new_page(ignore_https_errors=True)  # the certificate signs itself
        page.set_default_timeout(90_000)
        page.goto(link)
        return page

    out, student = tmp_path / "course/grading", opened(links["Avery"])
    assert "token" not in student.url
    follow(student, "Tiny")
    with student.expect_download() as handout:
        follow(student, "Download the handout")
    ZipFile(handout.value.path()).extractall(tmp_path / "home")
    path = tmp_path / "home/tiny/tiny.ipynb"
    saved = nbformat.read(path, as_version=4)
    saved.cells += map(nbformat.v4.new_code_cell, ANSWERS)
    nbformat.write(saved, path)
    student.get_by_label("Your notebook").set_input_files(path)
    press(student, "Hand in")
    student.get_by_text("1 of 1 public check passed").wait_for()
    assert "Is the answer" not in student.content()  # the hidden check that fails
    shown = submit_from_a_kernel(path.parent, links["Avery"], tmp_path / "nginx/fullchain.pem")
    assert "Handed in for Avery" in shown and "1 of 1 questions pass" in shown
    follow(student, "All your attempts")
    student.get_by_role("link", name="Attempt 2").wait_for()
    assert not student.get_by_role("link", name="Read your report").count()
    totals(out, {"s1": "3"})

    instructor = opened(links["instructor"])
    follow(instructor, "Tiny", "Release")
    press(instructor, "Release now")
    instructor.get_by_role("button", name="Take back").wait_for()

    student.reload()
    follow(student, "Read your report")
    student.get_by_text("Is the answer").wait_for()
    student.go_back()
    follow(student, "Ask for a regrade")
    student.get_by_label("Question").select_option("value")
    student.get_by_label("What do you think").fill("41 is close.")
    press(student, "Send the request")
    student.get_by_text("Your request was sent").wait_for()

    ta = opened(links["Ana"])
    follow(ta, "Answer 1 regrade request", "Avery")
    ta.get_by_label("Your answer").fill("Half a point for that.")
    ta.get_by_label("New score").fill("0.5")
    press(ta, "Send the answer")
    ta.get_by_text("Answered by Ana").wait_for()
    student.reload()
    student.get_by_text("Half a point for that.").wait_for()
    assert grades(out)["s1"]["value"] == "0.5"

    follow(instructor, "Course")
    found = barriers(instructor)
    follow(instructor, "People")
    found += barriers(instructor)
    follow(instructor, "Avery")
    found += barriers(instructor)
    press(instructor, "Renew the link")
    new_link = instructor.get_by_label("New link").input_value()
    found += barriers(instructor)
    assert student.reload().status == 401
    found += barriers(student)
    assert student.goto(new_link).ok
    press(student, "Sign out")
    student.get_by_text("You have signed out").wait_for()
    assert found == []
