"""Registration, launches, the roster and grades, against the tests' stand-in LMS on loopback."""

import threading
from functools import partial
from pathlib import Path
from urllib.parse import urlencode

from flask import Flask

from autograder.gradebook import lti_platforms, people
from autograder.gradebook.database import open_gradebook
from autograder.intake import lms_people
from autograder.lms.lti import tool_key
from autograder.lms.lti.services import ServiceClient
from autograder.model.same_person import lti_ids
from autograder.service.lti_sending import Sender
from benchmarks.pages.stopwatch import Browser, Stopwatch, found
from benchmarks.pages.term import NAMES, RELEASED, student
from tests.lti.platform import INSTRUCTOR, StandIn

GRADES_IN_A_ROUND = 20


def tour(app: Flask, boss: Browser, size: int) -> None:
    watch, follows_accounts = boss.watch, partial(_follows_accounts, boss.watch.out)
    with StandIn() as lms:
        lms.page_size = 100
        lms.enrol("teacher", INSTRUCTOR, name="Teacher")
        for number, each in enumerate(map(student, range(size))):
            lms.enrol(f"u{number}", name=each.name, email=each.email)
        lms.enrol("u21", name=student(21).name)  # so that staff must say who this is
        lms.link("link1", RELEASED, maximum=10)
        lms.link("bare")
        _register(app, boss, lms)

        _launch(app, watch, lms, "teacher", "LTI: launch as a teacher")
        boss.post("/people/lms/read", "LTI: read the roster, first")
        watch.queue("The queue, after a new roster", follows_accounts)
        listed = boss.post("/people/lms/read", "LTI: read the roster again")
        pair = {side: found(rf'name="{side}" value="(\d+)"', listed) for side in ("own", "other")}
        boss.post("/people/lms/settle", "LTI: settle who is who", verdict="same", **pair)
        watch.queue("The queue, after that", follows_accounts)
        _launch(app, watch, lms, "u1", "LTI: launch as a student")
        lms.enrol("newcomer", name="New Comer", email="new@example.edu")
        _launch(app, watch, lms, "newcomer", "LTI: launch as a new student")
        watch.queue("The queue, after a new student", follows_accounts)
        _launch(app, watch, lms, "teacher", "LTI: open a bare link", link="bare")
        boss.post("/lti/links", "LTI: point a link", link="bare", assignment=RELEASED)
        chooser = _launch(app, watch, lms, "teacher", "LTI: deep link", deep=True)
        ticket = found('"ticket" value="(.*?)"', chooser)
        Browser(app, watch).post("/lti/choose", "LTI: choose", ticket=ticket, assignment=RELEASED)

        _send_grades(app, watch, lms)
        boss.get(f"/a/{RELEASED}/lms", "LTI: grades page")
        boss.post(f"/a/{RELEASED}/lms", "LTI: try now")
        boss.post(f"/a/{RELEASED}/lms/change", "LTI: stop sending", action="stop")
        watch.command("`lti list`", "lti", "list")
        watch.command("`lti link`", "lti", "link", lms.context_id)
        watch.command("`lti remove`", "lti", "remove")
        watch.command("`lti add`", "lti", "add", *lms.add_arguments(context=False))


def _follows_accounts(out: Path) -> bool:
    """Whether every class has the LMS's people as they are now."""
    with open_gradebook(out) as book:
        wanted = [each.student for each in lms_people.load(book)]
        classes = [
            {own: each.ids for each in people.students(book, name) for own in lti_ids(each)}
            for name in NAMES
        ]
    return all(
        each.ids.items() <= ids.get(own, {}).items()
        for ids in classes
        for each in wanted
        for own in lti_ids(each)
    )


def _register(app: Flask, boss: Browser, lms: StandIn) -> None:
    stranger = Browser(app, boss.watch)
    tool_key.load(boss.watch.out)  # the time to make a key is a matter of luck
    keys = stranger.get("/lti/keys", "LTI: keys").json
    stranger.get("/lti/canvas.json", "LTI: Canvas's configuration")
    with boss.watch("LTI: a launch that no LMS made"):
        assert stranger.client.get("/lti/launch").status_code in (400, 403)
    boss.get("/lti", "LTI: set-up page")
    invitation = found("<textarea.*?>(.*?)<", boss.post("/lti", "LTI: invite"))
    address = f"{invitation}&{urlencode(lms.registration_query())}"
    with boss.watch("LTI: register"):
        stranger.get(address)
        stranger.post(address)
    lms.tool_keys = keys
    login = stranger.client.get("/lti/login", query_string=lms.login("teacher"))
    refusal = stranger.client.post("/lti/launch", data=lms.authorize(login.location))
    offer = found(r'href="([^"]*/lti/confirm[^"]*)"', refusal)
    with boss.watch("LTI: link the course"):
        boss.get(offer)
        boss.post(offer)


def _launch(app: Flask, watch: Stopwatch, lms: StandIn, user: str, label: str, **how: object):
    visitor = Browser(app, watch)
    with watch(label):
        send = visitor.client.post if how else visitor.client.get
        login = send("/lti/login", **{"data" if how else "query_string": lms.login(user, **how)})
        return visitor.post("/lti/launch", **lms.authorize(login.location))


def _send_grades(app: Flask, watch: Stopwatch, lms: StandIn) -> None:
    class Enough(threading.Event):
        def is_set(self) -> bool:
            return len(lms.taken) >= GRADES_IN_A_ROUND

    with open_gradebook(watch.out) as book:
        client = ServiceClient(lti_platforms.linked(book), tool_key.load(watch.out))
        noted = app.extensions["report_writer"].refresh_changed
        sender = Sender(book, lambda _: client, noted, stop=Enough())
        with watch(f"LTI: send the first {GRADES_IN_A_ROUND} grades"):
            while len(lms.taken) < GRADES_IN_A_ROUND:
                assert sender.step(), "The sender rests, with grades unsent."
