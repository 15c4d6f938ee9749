"""Every route, as every kind of visitor. A new route needs a row in ROUTES."""

from contextlib import closing

import pytest

from autograder.gradebook import assignments, people, regrade_requests, runs
from autograder.gradebook.database import open_gradebook
from autograder.notebooks.writer import to_file
from autograder.scoring.review_keys import handle
from tests.service.inbox import until
from tests.tiny import DOUBLE, VALUE, make_course, notebook
from tests.web.served import Served, token

VISITORS = {"stranger": None, "student": "s1", "classmate": "s2", "ta": "ana", "boss": "instructor"}
ANYONE = set(VISITORS)
SIGNED_IN = ANYONE - {"stranger"}
STUDENTS = {"student", "classmate"}
OWNER = {"student"}
STAFF = {"ta", "boss"}
INSTRUCTOR = {"boss"}

# By endpoint: who is let in, and an address that leads to the student's work where it can.
ROUTES = {
    "static": (ANYONE, "/static/review.css"),
    "shared_style": (ANYONE, "/base.css"),
    "sign_in.by_link": (SIGNED_IN, "/sign-in?token={key}"),
    "sign_in.sign_out": (SIGNED_IN, "/sign-out"),
    "people.listing": (INSTRUCTOR, "/people"),
    "lti_roster.read_now": (INSTRUCTOR, "/people/lms/read"),
    "lti_roster.settle": (INSTRUCTOR, "/people/lms/settle"),
    "people.person": (INSTRUCTOR, "/people/{account}"),
    "people.change_link": (INSTRUCTOR, "/people/{account}"),
    "lti_launch.keys": (ANYONE, "/lti/keys"),
    "lti_setup.canvas_json": (ANYONE, "/lti/canvas.json"),
    "lti_setup.overview": (INSTRUCTOR, "/lti"),
    "lti_setup.invite": (INSTRUCTOR, "/lti"),
    "lti_setup.confirm": (INSTRUCTOR, "/lti/confirm"),
    "lti_setup.change_link": (INSTRUCTOR, "/lti/links"),
    "lti_grades.listing": (STAFF, "/a/tiny/lms"),
    "lti_grades.try_now": (STAFF, "/a/tiny/lms"),
    "lti_grades.change": (INSTRUCTOR, "/a/tiny/lms/change"),
    "home.home": (SIGNED_IN, "/"),
    "term.table": (STAFF, "/term"),
    "term.download": (STAFF, "/term.csv"),
    "term.slips": (STAFF, "/a/tiny/slip-days?student={handle}"),
    "term.grant": (INSTRUCTOR, "/a/tiny/slip-days?student={handle}"),
    "pages.overview": (STAFF, "/a/tiny/"),
    "pages.question": (STAFF, "/a/tiny/question?question=double"),
    "pages.gallery": (STAFF, "/a/tiny/gallery?question=double"),
    "pages.figure": (STAFF, "/figure/none"),
    "hand_ins.students": (STAFF, "/a/tiny/students"),
    "similarity.listing": (STAFF, "/a/tiny/similarity"),
    "similarity.compare": (STAFF, "/a/tiny/similarity"),
    "similarity.download": (STAFF, "/a/tiny/similarity.csv"),
    "similarity.pair": (STAFF, "/a/tiny/similarity/pair?pair=none"),
    "shares.listing": (STAFF, "/a/tiny/shares"),
    "shares.share_out": (INSTRUCTOR, "/a/tiny/shares"),
    "pages.notebook": (STAFF, "/a/tiny/notebook?student={handle}"),
    "pages.report": (STAFF, "/a/tiny/report?student={handle}"),
    "marking.start": (STAFF, "/a/tiny/next?question=double"),
    "marking.group": (STAFF, "/a/tiny/group?question=double&student={handle}"),
    "marking.change_group": (STAFF, "/a/tiny/group?question=double&student={handle}"),
    "marking.toggle_names": (STAFF, "/a/tiny/names"),
    "history.listing": (STAFF, "/a/tiny/history"),
    "history.scores": (STAFF, "/a/tiny/scores"),
    "history.change": (STAFF, "/a/tiny/change?change=1"),
    "history.undo": (STAFF, "/a/tiny/undo"),
    "not_final.doubts": (STAFF, "/a/tiny/doubts"),
    "not_final.settle": (STAFF, "/a/tiny/doubts"),
    "decisions.release": (INSTRUCTOR, "/a/tiny/release"),
    "decisions.change_release": (INSTRUCTOR, "/a/tiny/release"),
    "decisions.extensions": (INSTRUCTOR, "/a/tiny/extensions"),
    "decisions.change_extension": (INSTRUCTOR, "/a/tiny/extensions"),
    "shared_extensions.page": (INSTRUCTOR, "/a/tiny/extensions/shared"),
    "shared_extensions.give": (INSTRUCTOR, "/a/tiny/extensions/shared"),
    "student_decisions.page": (STAFF, "/a/tiny/decide?student={handle}"),
    "student_decisions.decide": (INSTRUCTOR, "/a/tiny/decide?student={handle}"),
    "rulings.listing": (STAFF, "/a/tiny/decisions"),
    "rulings.rule": (INSTRUCTOR, "/a/tiny/decisions"),
    "attempts.confirm": (INSTRUCTOR, "/a/tiny/attempt?student={handle}"),
    "attempts.choose": (INSTRUCTOR, "/a/tiny/attempt?student={handle}"),
    "drops.confirm": (INSTRUCTOR, "/a/tiny/drop?student={handle}"),
    "drops.drop": (INSTRUCTOR, "/a/tiny/drop?student={handle}"),
    "drops.listing": (STAFF, "/a/tiny/dropped"),
    "drops.take_back": (INSTRUCTOR, "/a/tiny/dropped"),
    "regrades.listing": (STAFF, "/a/tiny/regrades"),
    "regrades.one": (STAFF, "/a/tiny/regrade?request=1"),
    "regrades.answer": (STAFF, "/a/tiny/regrade?request=1"),
    "student.home": (STUDENTS, "/course/"),
    "student.assignment": (STUDENTS, "/course/tiny/"),
    "student.handout": (STUDENTS, "/course/tiny/handout.zip"),
    "student.upload": (STUDENTS, "/course/tiny/uploads"),
    "student.receipt": (OWNER, "/course/tiny/uploads/{upload}"),
    "student.result": (OWNER, "/course/tiny/uploads/{upload}/result"),
    "student.download": (OWNER, "/course/tiny/uploads/{upload}/files"),
    "student_grade.report": (STUDENTS, "/course/tiny/report"),
    "student_grade.regrades": (STUDENTS, "/course/tiny/regrades"),
    "api.submit": (STUDENTS, "/api/assignments/tiny/submissions"),
    "api.submission": (OWNER, "/api/submissions/{upload}"),
}
# These take what an LMS or this server has signed. A session opens none of them.
SIGNED = ("lti_launch.login", "lti_launch.launch", "lti_choose.choose", "lti_register.register")
# These find nothing at that address, even for those who are let in.
EMPTY = {
    "similarity.download",
    "similarity.pair",
    "pages.figure",
    "term.slips",
    "term.grant",
    "shared_extensions.page",
}
PRIVATE = ("Avery", "s1@example.edu", "only_hers")


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    """Two students' work is graded and released, and the first has asked for a regrade."""
    folder = tmp_path_factory.mktemp("routes")
    with closing(Served(make_course(folder / "course"), folder / "out")) as served:
        work = to_file(notebook(VALUE, DOUBLE.replace("2 * n", "only_hers")))
        files, theirs = {"only_hers.ipynb": work}, {"tiny.ipynb": to_file(notebook(VALUE))}
        served.course.receive(served.accounts["s2"], "tiny", theirs)
        served.upload = served.course.receive(served.accounts["s1"], "tiny", files)
        with open_gradebook(served.out) as book:
            until(lambda: sum(bool(e.submission) for e in people.entries(book, "tiny")) == 2)
            until(lambda: not runs.pending(book, "tiny"))
            boss = served.client("instructor")
            released = boss.post("/a/tiny/release", data=token(boss) | {"action": "release"})
            assert released.status_code == 303
            regrade_requests.ask(book, assignments.load(book, "tiny"), "s1", "double", "only_hers")
        yield served


def test_the_table_knows_every_route(course):
    endpoints = [rule.endpoint for rule in course.app.url_map.iter_rules()]
    assert sorted(endpoints) == sorted([*ROUTES, *SIGNED])


@pytest.mark.parametrize("endpoint", SIGNED)
def test_a_session_does_not_stand_in_for_a_signature(course, endpoint):
    (rule,) = course.app.url_map.iter_rules(endpoint)
    for method in rule.methods - {"OPTIONS"}:
        for who in VISITORS.values():
            assert course.client(who).open(rule.rule, method=method).status_code in (400, 403)


@pytest.mark.parametrize("endpoint", ROUTES)
def test_a_route_lets_in_only_those_whom_it_is_for(course, endpoint):
    allowed, pattern = ROUTES[endpoint]
    (rule,) = course.app.url_map.iter_rules(endpoint)
    known = {"account": course.accounts["s1"].id, "handle": handle("s1")}
    for method in sorted(rule.methods - {"HEAD", "OPTIONS"}):
        for visitor, who in VISITORS.items():
            address = pattern.format(key=course.keys.get(who), upload=course.upload.id, **known)
            routes, client = course.app.url_map.bind("localhost"), course.client(who)
            assert routes.match(address.split("?")[0], method)[0] == endpoint
            headers = course.bearer(who) if who else {}
            form = token(client) if who and method != "GET" else None
            response = client.open(address, method=method, headers=headers, data=form)
            status, case = response.status_code, f"{method} {address} as {visitor}"
            if visitor not in allowed:
                expected = 401 if not who else 404 if allowed == OWNER and who == "s2" else 403
                assert status == expected, case
            elif method == "GET":
                assert status < 400 or (endpoint in EMPTY and status == 404), case
            else:  # an empty form may be refused, but not for who sent it
                assert status not in (401, 403) and status < 500, case
            if visitor in ("stranger", "classmate"):
                assert not [text for text in PRIVATE if text.encode() in response.data], case
            if form and not address.startswith("/api/"):
                assert course.client(who).open(address, method=method).status_code == 403, case
