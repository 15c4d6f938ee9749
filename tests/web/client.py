"""Fills in review's forms as a browser would."""

import re

from autograder.scoring.review_keys import handle
from autograder.web import report_writer
from autograder.web.app import create_app
from autograder.web.keyrings import ReviewKeyring

MISTAKE = "/a/quiz/group?question=solve&group=mistake:multiplied"
BLANK = "/a/quiz/group?question=why&group=blank"


def app_for(out):
    return create_app(
        report_writer.ReportWriter(out), ReviewKeyring({"ana": "token-a", "bo": "token-b"})
    )


def group_of(student, question, assignment="quiz"):
    return f"/a/{assignment}/group?question={question}&student={handle(student)}"


def signed_in(app, token):
    client = app.test_client()
    client.get(f"/sign-in?token={token}")
    return client


def form(client, address, action="mark"):
    """The hidden fields of one form, as a browser would send them."""
    html = client.get(address).text.split(f'<form id="{action}"')[1].split("</form>")[0]
    return dict(re.findall(r'type="hidden" name="(\w+)" value="(.*?)"', html))


def send(client, address, action="mark", **fields):
    return client.post(address, data=form(client, address, action) | fields)


def as_shown(client, address):
    """The address and the fields that Enter would send from a group's page."""
    html = client.get(address).text.split('<form id="mark"')[1].split("</form>")[0]
    fields = dict(re.findall(r'<input (?:type="hidden" )?name="(\w+)"[^>]* value="(.*?)"', html))
    fields["comment"] = re.search(r"<textarea[^>]*>(.*?)</textarea>", html, re.S)[1]
    fields["item"] = re.findall(r'name="item" value="(\w+)"[^>]* checked', html)
    return re.search(r'action="(.*?)"', html)[1].replace("&amp;", "&"), fields


def csrf(client, assignment="quiz"):
    return {"csrf": re.search(r'"csrf" value="(.*?)"', client.get(f"/a/{assignment}/").text)[1]}


def undo(client, change, **fields):
    return client.post("/a/quiz/undo", data=csrf(client) | {"change": change} | fields)


def settle(client, verdict, assignment="quiz"):
    """Gives that verdict on every doubt that the page lists."""
    address = f"/a/{assignment}/doubts"
    boxes = re.findall(r'name="doubt" value="(\w+)"', client.get(address).text)
    fields = {"action": "verdict", "verdict": verdict, "doubt": boxes}
    return client.post(address, data=csrf(client, assignment) | fields)
