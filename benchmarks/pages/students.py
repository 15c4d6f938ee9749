"""What a student does."""

import io
import time

from autograder.gradebook import assignments, runs
from autograder.gradebook.database import Gradebook
from benchmarks.pages.stopwatch import Browser
from benchmarks.pages.term import OPEN, RELEASED


def read_grade(own: Browser, book: Gradebook) -> None:
    here = f"/course/{RELEASED}"
    own.get("/course/", "Student: home")
    own.get(f"{here}/", "Student: an assignment")
    own.get(f"{here}/handout.zip", "Student: the handout")
    own.get(f"{here}/report", "Student: report")
    own.get(f"{here}/regrades", "Student: regrade requests")
    question = assignments.load(book, RELEASED).questions[0].id
    own.post(f"{here}/regrades", "Student: ask for a regrade", question=question, text="Please.")


def hand_in(own: Browser, book: Gradebook, notebooks: list[bytes]) -> None:
    """The queue grades in a process of its own, whose CPU time is in no row."""
    first, second = ((io.BytesIO(content), f"{OPEN}.ipynb") for content in notebooks)
    receipt = own.post(f"/course/{OPEN}/uploads", "Student: upload", file=first).request.path
    _wait_for(own, book, receipt)
    own.get(receipt, "Student: receipt")
    own.get(f"{receipt}/result", "Student: result")
    own.get(f"{receipt}/files", "Student: download")
    with own.watch("API: submit"):
        address = f"/api/assignments/{OPEN}/submissions"
        made = own.client.post(address, data={"file": second}, headers=own.bearer)
    assert made.status_code == 201, made.text
    _wait_for(own, book, f"/course/{OPEN}/uploads/{made.location.rpartition('/')[2]}")
    own.get(made.location, "API: result", headers=own.bearer)
    with own.watch("Sign out"):
        assert own.client.post("/sign-out", data=own.token).status_code == 303
    own.get(f"/sign-in?token={own.bearer['Authorization'].split()[1]}", "Sign in")


def _wait_for(own: Browser, book: Gradebook, receipt: str) -> None:
    while own.get(f"{receipt}/result").status_code == 202 or runs.pending(book, OPEN):
        time.sleep(0.1)
