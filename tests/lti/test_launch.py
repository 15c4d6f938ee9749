"""Launches, deep links and registration, against the stand-in LMS."""

import html
import json
import re
import sqlite3
from datetime import UTC, datetime
from unittest.mock import Mock
from urllib.parse import urlencode

import jwt
import pytest
import requests
from msgspec.structs import replace

from autograder.gradebook import accounts, lti_users
from autograder.gradebook.database import impatient_reader, open_gradebook
from autograder.lms.lti import platform_keys, tool_key
from autograder.lms.lti.platform_keys import PlatformKeys
from autograder.model.records import Schedule, points_possible
from autograder.web import lti_choose, lti_launch, lti_register
from autograder.web.app import create_app
from autograder.web.keyrings import CourseKeyring
from tests.lti.launching import linked, listening
from tests.lti.platform import DL, LTI, MEMBERSHIP, TOOL, rsa_key
from tests.web.accessibility import barriers, chromium  # noqa: F401
from tests.web.served import token

FRAME = {"Sec-Fetch-Dest": "iframe"}
PEOPLE = "http://purl.imsglobal.org/vocab/lis/v2"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with listening(tmp_path_factory.mktemp("lti")) as tool:
        yield tool


@pytest.fixture
def tool(server):
    with linked(server):
        yield server


@pytest.fixture
def unlinked(tool):
    tool.lti("remove")
    tool.lti("add", *tool.lms.add_arguments(context=False))
    return tool


def found(pattern, response):
    return html.unescape(re.search(pattern, response.text)[1])


def assert_refused(client, response, cause):
    assert response.status_code == 403 and cause in html.unescape(response.text), response.text
    assert client.get("/").status_code == 401


@pytest.mark.parametrize(
    ("user", "landing", "people_page"),
    [
        ("learner", "/course/tiny/", 403),
        ("assistant", "/a/tiny/", 403),
        ("teacher", "/a/tiny/", 200),
    ],
)
def test_each_role_lands_on_the_links_assignment(tool, user, landing, people_page):
    client = tool.client()
    assert tool.launch(client, user).location == landing
    page = client.get(landing)
    assert tool.lms.members[user]["name"] in page.text
    assert "frame-ancestors 'none'" in page.headers["Content-Security-Policy"]
    assert client.get("/people").status_code == people_page
    (platform,) = tool.platforms()
    assert platform.members_url == tool.lms.members_url
    assert platform.line_items_url == tool.lms.line_items_url
    assert tool.links()["link1"].line_item_url == tool.lms.item_url(1)


BAD_CLAIMS = [
    ({"iss": "https://other.example.edu"}, "issuer"),
    ({"aud": "client-2"}, "audience"),
    ({"aud": None}, "audience"),
    ({"azp": "client-2"}, "azp"),
    ({"aud": ["client-1", "client-2"], "azp": "client-1"}, "audience"),
    ({"exp": 1_000_000_000}, "has expired"),
    ({"exp": None}, "when it expires"),
    ({"exp": "never"}, "when it expires"),
    ({"iat": 9_000_000_000}, "future"),
    ({"nbf": 9_000_000_000}, "future"),
    ({"nonce": "another"}, "nonce"),
    ({"sub": None}, "who you are"),
    ({f"{LTI}deployment_id": "deployment-2"}, "deployment deployment-2"),
    ({f"{LTI}deployment_id": None}, "deployment"),
    ({f"{LTI}context": {"id": "course-2"}}, "another course"),
    ({f"{LTI}context": None}, "no course"),
    ({f"{LTI}context": "course-1"}, "not a proper LTI launch"),
    ({f"{LTI}version": "1.1"}, "version"),
    ({f"{LTI}message_type": "LtiSubmissionReviewRequest"}, "no message of type"),
    ({f"{LTI}resource_link": None}, "which link"),
]


def test_a_token_with_a_wrong_claim_is_refused_and_teaches_nothing(tool):
    before = tool.platforms()
    for claims, cause in BAD_CLAIMS:
        client = tool.client()
        assert_refused(client, tool.launch(client, "teacher", claims=claims), cause)
    assert tool.platforms() == before and not tool.links()


def test_what_the_standard_allows_is_accepted(tool):
    for claims in (
        {"aud": ["client-1"], "azp": None},
        {f"{LTI}context": {"id": "course-1", "title": None, "errors": {}}},
        {f"{LTI}custom": []},
    ):
        assert tool.launch(tool.client(), claims=claims).status_code == 303, claims
    login = tool.lms.login("learner")
    del login["client_id"], login["lti_deployment_id"]
    assert tool.client().get("/lti/login", query_string=login).status_code == 302


def test_roles_outside_the_course_give_nothing(tool):
    for role in (
        f"{PEOPLE}/institution/person#Instructor",
        f"{PEOPLE}/system/person#Administrator",
        f"{MEMBERSHIP}#Mentor",
        f"{MEMBERSHIP}#ContentDeveloper",
    ):
        tool.lms.enrol("visitor", [role])
        client = tool.client()
        assert_refused(client, tool.launch(client, "visitor"), "Only the course's students")


def test_a_wrong_key_or_algorithm_is_refused(tool):
    client = tool.client()
    assert_refused(client, tool.launch(client, key="key-2"), "signature")
    assert_refused(client, tool.launch(client, kid="key-2"), "signature")
    for key, algorithm in ((None, "none"), ("s" * 32, "HS256"), (rsa_key("key-1"), "RS512")):
        form = tool.answer(client)
        claims = jwt.decode(form["id_token"], options={"verify_signature": False})
        form["id_token"] = jwt.encode(claims, key, algorithm, {"kid": "key-1"})
        assert_refused(client, client.post("/lti/launch", data=form), "RS256")
    for text in ("", "a.b.c", "é" * 1000):
        form = tool.answer(client) | {"id_token": text}
        assert_refused(client, client.post("/lti/launch", data=form), "cannot be read")


def test_keys_are_remembered_and_a_rotated_one_is_accepted(tool):
    assert [tool.launch(tool.client()).status_code for _ in range(2)] == [303, 303]
    assert tool.lms.requests.count("keys") == 1
    tool.lms.rotate()
    assert tool.launch(tool.client()).status_code == 303
    client = tool.client()
    assert_refused(client, tool.launch(client, kid="key-1"), "signature")


def test_keys_age_and_outlast_a_short_outage(tool):
    now = [0.0]
    tool.app.extensions["platform_keys"] = PlatformKeys(lambda: now[0])
    tool.launch(tool.client())
    tool.lms.fail("keys", times=2)
    now[0] += platform_keys.FRESH_SECONDS
    assert tool.launch(tool.client()).status_code == 303
    now[0] += platform_keys.STALE_SECONDS
    response = tool.launch(tool.client())
    assert response.status_code == 503 and "keys could not be fetched" in response.text
    tool.lms.rotate()
    assert tool.launch(tool.client(), kid="key-1").status_code == 403


def test_unknown_keys_cannot_make_us_flood_the_lms(tool):
    now = [0.0]
    tool.app.extensions["platform_keys"] = PlatformKeys(lambda: now[0])
    for _ in range(platform_keys.BURST + 3):
        assert tool.launch(tool.client(), kid="key-2").status_code in (403, 503)
    assert tool.lms.requests.count("keys") == platform_keys.BURST
    assert tool.launch(tool.client()).status_code == 303
    now[0] += 1
    tool.lms.rotate()
    assert tool.launch(tool.client()).status_code == 303


def test_a_replay_is_refused_even_with_the_cookie_and_after_a_restart(tool):
    client = tool.client()
    login = client.post("/lti/login", data=tool.lms.login("learner"))
    form, cookie = tool.lms.authorize(login.location), login.headers["Set-Cookie"].split("=")[0]
    assert client.post("/lti/launch", data=form).status_code == 303
    for app in (tool.app, create_app(tool.writer, CourseKeyring(tool.out), tool.course, tool.url)):
        thief = app.test_client()
        thief.set_cookie(cookie, "1")
        assert_refused(thief, thief.post("/lti/launch", data=form), "already used")
    fresh = tool.answer(thief) | {"id_token": form["id_token"]}
    assert_refused(thief, thief.post("/lti/launch", data=fresh), "nonce")


def test_state_belongs_to_one_browser_for_a_while(tool, monkeypatch):
    client, other = tool.client(), tool.client()
    form = tool.answer(client)
    tool.answer(other)
    assert_refused(other, other.post("/lti/launch", data=form), "another browser")
    assert_refused(client, client.post("/lti/launch", data=form | {"state": "x"}), "not made by")
    error = {"error": "launch_no_longer_valid", "state": form["state"]}
    assert_refused(client, client.post("/lti/launch", data=error), "launch_no_longer_valid")
    monkeypatch.setattr(lti_launch, "LOGIN_SECONDS", -1)
    assert_refused(client, client.post("/lti/launch", data=form), "has expired")


def test_behind_https_the_cookie_crosses_sites(tool):
    url = "https://grader.example.edu"
    client = create_app(tool.writer, CourseKeyring(tool.out), tool.course, url).test_client()
    cookie = client.post("/lti/login", base_url=url, data=tool.lms.login("learner")).headers
    assert re.match("__Host-.*Secure; HttpOnly; Path=/; SameSite=None", cookie["Set-Cookie"])


def test_tabs_sign_in_side_by_side_and_keep_their_forms(tool):
    client = tool.client()
    first, second = tool.answer(client), tool.answer(client)
    assert client.post("/lti/launch", data=second).status_code == 303
    open_form = token(client)
    assert client.post("/lti/launch", data=first).status_code == 303
    assert client.post("/sign-out", data=open_form).status_code == 303
    tool.launch(client, "teacher")
    assert client.post("/sign-out", data=open_form).status_code == 403


def test_a_flood_of_logins_fills_nothing_up(tool, monkeypatch):
    client = tool.client()
    with impatient_reader(tool.out, 60) as read_only, monkeypatch.context() as patch:
        patch.setattr(lti_launch, "book", lambda: read_only)
        for _ in range(100):
            response = client.post("/lti/login", data=tool.lms.login("learner"))
            assert response.status_code == 302
    assert len(response.request.cookies) == lti_launch.MAX_OPEN_LOGINS and not tool.lms.requests
    assert tool.launch(client).status_code == 303


def test_a_login_from_an_unknown_lms_leads_nowhere(tool):
    for change in ({"iss": "<b>"}, {"client_id": "client-2"}):
        client = tool.client()
        response = client.post("/lti/login", data=tool.lms.login("learner") | change)
        assert_refused(client, response, "not registered")
        assert "<b>" not in response.text


def test_an_assignment_that_has_not_opened_shows_a_student_nothing(tool, monkeypatch):
    tiny = tool.course.assignments()["tiny"]
    later = replace(tiny, title="Surprise", schedule=Schedule(datetime(2999, 1, 1, tzinfo=UTC)))
    monkeypatch.setattr(tool.course, "assignments", lambda: {"tiny": later})
    client = tool.client()
    page = client.get(tool.launch(client).location).text
    assert "not open yet" in page and "Surprise" not in page and "tiny" not in page


def test_an_instructor_chooses_the_assignment_of_a_bare_link(tool):
    tool.lms.link("bare", maximum=5)
    assert tool.launch(tool.client(), link="bare").location == "/course/"
    boss = tool.client()
    assert (
        "Choose an assignment" in boss.get(tool.launch(boss, "teacher", link="bare").location).text
    )
    choice = token(boss) | {"link": "bare", "assignment": "tiny"}
    assert boss.post("/lti/links", data=choice | {"assignment": "none"}).status_code == 400
    assert boss.post("/lti/links", data=choice).status_code == 303
    assert tool.launch(tool.client(), link="bare").location == "/course/tiny/"


def test_the_first_instructor_to_launch_does_not_get_the_course(unlinked):
    tool, client = unlinked, unlinked.client()
    refusal = tool.launch(client, "teacher")
    assert_refused(client, refusal, "autograder lti link course-1")
    offer = found('href="(/lti/confirm.*?)"', refusal)
    other = tool.launch(client, "teacher", claims={f"{LTI}context": {"id": "course-2"}})
    ta, boss = tool.client("ana"), tool.client("instructor")
    assert client.post(offer).status_code == 401
    assert ta.post(offer, data=token(ta)).status_code == 403
    assert "Course One" in boss.get(offer).text and not tool.platforms()[0].context_id
    assert boss.post(offer, data=token(boss)).status_code == 303
    assert tool.platforms()[0].members_url == tool.lms.members_url
    late = boss.post(found('href="(/lti/confirm.*?)"', other), data=token(boss))
    assert late.status_code == 409
    assert tool.launch(client, "teacher").status_code == 303


def test_the_commands_link_list_correct_and_remove(unlinked):
    tool, arguments = unlinked, unlinked.lms.add_arguments(context=False)
    assert "nobody gets in" in tool.lti("list").output
    assert tool.lti("link", " course-1 ").exit_code == 0
    assert tool.lti("add", *arguments).exit_code == 0
    assert tool.launch(tool.client()).status_code == 303
    assert "course-1 (Course One)" in tool.lti("list").output
    for change, cause in (
        (("--keys-url", "http://lms.example.edu/keys"), "https://"),
        (("--context-id", ""), "empty"),
        (("--client-id", "client-2", "--context-id", "course-2"), "only one"),
    ):
        result = tool.lti("add", *arguments, *change)
        assert result.exit_code == 2 and cause in result.output
    assert tool.lti("link", "course-2").exit_code == 0
    assert not tool.links() and not tool.platforms()[0].members_url
    tool.lti("add", *arguments, "--client-id", "client-2")
    assert tool.lti("remove").exit_code == 2
    client = tool.client()
    form = tool.answer(client)
    assert tool.lti("remove", "--client-id", "client-1").exit_code == 0
    assert_refused(client, client.post("/lti/launch", data=form), "no longer registered")


@pytest.mark.parametrize("command", [("remove",), ("link", "course-2")])
def test_a_course_that_is_no_longer_linked_keeps_no_session(tool, command):
    teacher, boss = tool.client(), tool.client("instructor")
    assert tool.launch(teacher, "teacher").status_code == 303
    assert tool.lti(*command).exit_code == 0
    assert (teacher.get("/").status_code, boss.get("/").status_code) == (401, 200)


def test_a_role_that_is_taken_away_is_gone_at_the_next_launch(tool):
    client = tool.client()
    assert tool.launch(client, "teacher").status_code == 303
    tool.lms.enrol("teacher", [])
    assert_refused(client, tool.launch(client, "teacher"), "Only the course's students")


def test_only_the_public_half_of_the_key_leaves_its_private_file(tool):
    (key,) = tool.client().get("/lti/keys").json["keys"]
    assert set(key) == {"kty", "n", "e", "kid", "alg", "use"}
    assert (tool.out / tool_key.KEY_FILE).stat().st_mode & 0o077 == 0


def test_a_deep_link_needs_no_cookie_and_gives_no_session(tool, monkeypatch):
    client = tool.app.test_client(use_cookies=False)
    login = client.post("/lti/login", data=tool.lms.login("teacher", deep=True), headers=FRAME)
    form = tool.lms.authorize(login.location)
    page = client.post("/lti/launch", data=form, headers=FRAME)
    assert "Set-Cookie" not in page.headers
    assert_refused(client, client.post("/lti/launch", data=form), "already used")
    ticket = {"ticket": found('"ticket" value="(.*?)"', page)}
    for name in ("", "tiny"):
        back = client.post("/lti/choose", data=ticket | {"assignment": name})
        answer = {"JWT": found('"JWT" value="(.*?)"', back)}
        assert requests.post(found('action="(.*?)"', back), answer).ok
    (item,) = tool.lms.deep_links
    points = points_possible(tool.course.assignments()["tiny"].questions)
    assert item["custom"] == {"assignment": "tiny"} and item["url"] == tool.lms.tool_launch
    assert (item["lineItem"]["scoreMaximum"], item["lineItem"]["resourceId"]) == (points, "tiny")
    monkeypatch.setattr(lti_choose, "CHOICE_SECONDS", -1)
    assert_refused(client, client.post("/lti/choose", data=ticket), "has expired")


def test_a_deep_link_is_no_way_round_the_checks(tool):
    client = tool.client()
    assert_refused(client, tool.launch(client, deep=True), "staff")
    script = {"deep_link_return_url": "javascript:1", "accept_types": ["ltiResourceLink"]}
    for claims, cause in (
        ({f"{LTI}context": {"id": "course-2"}}, "another course"),
        ({f"{DL}deep_linking_settings": script}, "https"),
    ):
        assert_refused(client, tool.launch(client, "teacher", deep=True, claims=claims), cause)
    login = tool.lms.login("learner") | {"target_link_uri": tool.lms.tool_choose}
    form = tool.lms.authorize(client.post("/lti/login", data=login).location)
    assert_refused(client, client.post("/lti/launch", data=form), "only for choosing")


def invitation(tool, boss=None):
    boss = boss or tool.client("instructor")
    address = found("<textarea.*?>(.*?)<", boss.post("/lti", data=token(boss)))
    return f"{address.removeprefix(tool.url)}&{urlencode(tool.lms.registration_query())}"


def test_an_address_for_registering_works_once_and_links_no_course(tool):
    tool.lti("remove")
    client, address = tool.client(), invitation(tool)
    assert client.get(address).status_code == 200 and not tool.lms.requests
    tool.lms.fail("register")
    assert client.post(address).status_code == 502 and not tool.platforms()
    assert client.post(address).status_code == 200
    assert_refused(client, client.post(address), "already used")
    (asked,), (platform,) = tool.lms.registrations, tool.platforms()
    assert asked[TOOL]["https://canvas.instructure.com/lti/privacy_level"] == "public"
    assert (platform.client_id, platform.deployment_id) == ("client-1", "")
    assert_refused(client, tool.launch(client, "teacher"), "not linked")


def test_moodle_names_the_deployment_as_it_registers(tool):
    tool.lti("remove")
    tool.lms.kind = "moodle"
    tool.client().post(invitation(tool))
    assert tool.platforms()[0].deployment_id == "deployment-1"


def test_canvass_course_navigation_is_no_link(tool):
    tool.lms.link("course-1", "tiny")
    assert tool.launch(tool.client(), link="course-1").location == "/course/tiny/"
    tool.lms.link("course-1")
    assert tool.launch(tool.client(), link="course-1").location == "/course/"
    assert not tool.links()


@pytest.mark.parametrize(("fault", "status"), [(sqlite3.OperationalError, 503), (KeyError, 500)])
def test_a_fault_of_ours_can_be_read_in_the_frame(tool, monkeypatch, fault, status):
    monkeypatch.setattr(lti_launch, "book", Mock(side_effect=fault))
    response = tool.client().post("/lti/login", data=tool.lms.login("learner"), headers=FRAME)
    assert response.status_code == status
    assert "frame-ancestors" not in response.headers["Content-Security-Policy"]


def test_a_registration_without_a_deployment_learns_it_with_its_course(tool):
    tool.lti("remove")
    client, boss = tool.client(), tool.client("instructor")
    client.post(invitation(tool))
    assert tool.lti("link", "course-1").exit_code == 2
    tool.lms.deployment_id = "7:abc"
    refusal = tool.launch(client, "teacher")
    assert_refused(client, refusal, "--deployment-id 7:abc")
    boss.post(found('href="(/lti/confirm.*?)"', refusal), data=token(boss))
    assert tool.launch(tool.client()).status_code == 303
    tool.lms.deployment_id = "8:abc"
    assert_refused(client, tool.launch(client), "deployment 8:abc")


def test_registration_refuses_a_stale_address_and_an_lms_that_poses_as_another(tool, monkeypatch):
    client, boss = tool.client(), tool.client()
    tool.launch(boss, "teacher")
    address = invitation(tool, boss)
    tool.lms.issuer = "https://lms.example.edu"
    assert "another server" in client.post(address).text
    with open_gradebook(tool.out) as book:
        author = lti_users.get(book, tool.platforms()[0], "teacher").account
        accounts.lock_out(book, accounts.get(book, author), revoked=False)
    assert_refused(client, client.post(address), "ended with the sign-in")
    monkeypatch.setattr(lti_register, "INVITATION_SECONDS", -1)
    assert_refused(client, client.post(invitation(tool)), "has expired")
    assert not tool.lms.registrations


def test_canvas_gets_its_placements_as_json(tool):
    told = json.loads(tool.client().get("/lti/canvas.json").text)
    assert told["oidc_initiation_url"] == tool.lms.tool_login
    placements = told["extensions"][0]["settings"]["placements"]
    targets = {each["placement"]: each["target_link_uri"] for each in placements}
    assert targets["assignment_selection"] == tool.lms.tool_choose


@pytest.fixture
def page(browser):
    """In a browser that blocks cookies in another site's frame."""
    context = browser.new_context()
    page = context.new_page()
    blocked = {"enableThirdPartyCookieRestriction": True}
    blocked |= {"disableThirdPartyCookieMetadata": True, "disableThirdPartyCookieHeuristics": True}
    session = context.new_cdp_session(page)
    session.send("Network.enable")
    session.send("Network.setCookieControls", blocked)
    yield page
    context.close()


def press(page, control):
    """Chromium may drop a mouse click on another site's frame that it has not yet painted."""
    control.wait_for()
    page.frame("tool").wait_for_load_state()
    control.dispatch_event("click")


def in_new_tab(page, name):
    with page.expect_popup() as opened:
        press(page, page.frame_locator("iframe").get_by_role("link", name=name))
    return opened.value


def test_in_chromium_a_frame_without_cookies_opens_a_tab_that_works(tool, page):
    page.goto(tool.lms.course_page("learner"))
    page.frame_locator("iframe").get_by_role("link").wait_for()
    probe = "document.cookie = 'probe=1; SameSite=None; Secure'; document.cookie"
    assert page.frame("tool").evaluate(probe) == ""
    tab = in_new_tab(page, "Open in a new tab")
    tab.wait_for_url(f"{tool.url}/course/tiny/")
    assert "Student One" in tab.inner_text("header")
    page.frame_locator("iframe").locator("a[href='/']").wait_for()
    in_new_tab(page, "Open in a new tab").wait_for_url(f"{tool.url}/course/")


def test_in_chromium_registering_linking_and_choosing(tool, page):
    tool.lti("remove")
    frame = page.frame_locator("iframe")
    page.goto(tool.lms.registration_page(tool.url + invitation(tool).split("&")[0]))
    press(page, frame.get_by_role("button", name="Register"))
    press(page, frame.get_by_role("button", name="Finish"))
    page.wait_for_function("document.title == 'org.imsglobal.lti.close'", polling=20)

    page.goto(f"{tool.url}/sign-in?token={tool.keys['instructor']}")
    page.goto(tool.lms.course_page("teacher", deep=True))
    tab = in_new_tab(page, "Link this course")
    tab.get_by_role("button", name="Link the course").click()
    tab.wait_for_url(f"{tool.url}/lti")
    assert not barriers(tab)
    tab.close()  # a reply to it could bring the session's cookie back

    page.context.clear_cookies()
    page.goto(tool.lms.course_page("teacher", deep=True))
    press(page, frame.locator("button[value=tiny]"))
    frame.get_by_role("heading", name="Linked").wait_for()
    assert len(tool.lms.deep_links) == 1 and not page.context.cookies()


def test_in_chromium_a_choice_made_in_a_tab_returns_to_the_frame(tool, page):
    tool.lms.tool_choose = ""  # the administrator gave no deep linking URL
    page.goto(tool.lms.course_page("teacher", deep=True))
    in_new_tab(page, "Open in a new tab").locator("button[value=tiny]").dispatch_event("click")
    page.frame_locator("iframe").get_by_role("heading", name="Linked").wait_for()
    assert len(tool.lms.deep_links) == 1
