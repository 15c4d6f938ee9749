"""Signing in from an LMS: the login that it starts, and the launch that ends it."""

import secrets
import time
from typing import Any

from flask import (
    Blueprint,
    Response,
    after_this_request,
    current_app,
    flash,
    redirect,
    request,
    url_for,
)
from flask.typing import ResponseReturnValue
from markupsafe import Markup
from msgspec import Struct

from autograder.gradebook import assignments, lti_platforms
from autograder.gradebook.accounts import Account, Role
from autograder.gradebook.database import transaction
from autograder.gradebook.lti_platforms import Link, Platform
from autograder.lms.lti import members, tool_key
from autograder.lms.lti.launch import AGAIN, Launch, LaunchRefused, authorization_url, verified
from autograder.lms.lti.platform_keys import PlatformKeys
from autograder.lms.lti.services import ServiceError
from autograder.model.errors import Problem
from autograder.service import lti_course
from autograder.service.lti_roster import admit
from autograder.web import access, lti_choose, lti_setup, sign_in
from autograder.web.keyrings import NEW_KEY_SECONDS
from autograder.web.lti_pages import (
    addresses,
    explain_in_frames,
    frameable,
    refusal,
    signed,
    unsigned,
)
from autograder.web.request_context import book, report_writer
from autograder.web.student_work import course, open_assignments

LOGIN_SECONDS = 600
MAX_OPEN_LOGINS = 8  # in one browser, as each has a cookie
MAX_HINT = 4000
HINTS = ("login_hint", "lti_message_hint")
USED = f"This launch was already used, and each works only once. {AGAIN}"

views = Blueprint("lti_launch", __name__, url_prefix="/lti")
explain_in_frames(views)
views.record_once(lambda setup: setup.app.extensions.update(platform_keys=PlatformKeys()))


class State(Struct, frozen=True, array_like=True):
    platform: int
    nonce: str
    choosing: bool  # for a deep link: it needs no cookie, and gives no session


@views.get("/keys")
@access.public
def keys() -> ResponseReturnValue:
    try:
        return {"keys": [tool_key.load(report_writer().out).jwk]}
    except Problem as problem:
        current_app.logger.error("%s", problem)
        return {"error": "The tool's key cannot be read. The server's log says why."}, 503


@views.route("/login", methods=["GET", "POST"])
@access.public
def login() -> ResponseReturnValue:
    """Anyone may call it, so it writes nothing."""
    hints = {name: request.values[name] for name in HINTS if name in request.values}
    if not (request.values.get("iss") and hints.get("login_hint")):
        return refusal(f"This address needs the iss and login_hint that an LMS sends. {AGAIN}", 400)
    if max(map(len, hints.values())) > MAX_HINT:
        return refusal(f"The LMS sent a hint of over {MAX_HINT:,} characters.", 400)
    platform, ours = (
        _registered(request.values["iss"], request.values.get("client_id")),
        addresses(),
    )
    choosing = request.values.get("target_link_uri", "").partition("?")[0] == ours.choose
    if _is_framed() and not choosing:
        # The platform honours its hint once, so the frame must leave it for the tab.
        again: dict[str, Any] = {"iss": platform.issuer, "client_id": platform.client_id, **hints}
        return frameable("new_tab", address=url_for(".login", **again))
    state = State(platform.id, secrets.token_hex(16), choosing)
    if not choosing:
        _bind_to_browser(state)
    return redirect(authorization_url(platform, ours.launch, hints, signed(state), state.nonce))


@views.route("/launch", methods=["GET", "POST"])
@access.public
def launch() -> ResponseReturnValue:
    if request.method != "POST":
        return refusal("Only an LMS can use this address. Open the tool from your course.", 400)
    state = _state()
    if not (platform := lti_platforms.get(book(), state.platform)):
        raise LaunchRefused("This LMS is no longer registered here.")
    try:
        token, known_keys = (
            request.form.get("id_token", ""),
            current_app.extensions["platform_keys"],
        )
        message = verified(token, platform, state.nonce, known_keys)
    except ServiceError as error:
        return refusal(f"The LMS's keys could not be fetched to check the launch. {error}", 503)
    if state.choosing and not message.is_deep_link:
        raise LaunchRefused(
            f"This link leads to {addresses().choose}, which is only for choosing an assignment. "
            f"An instructor must change its URL in the LMS to {addresses().launch}."
        )
    now = time.time()
    if not lti_platforms.use_once(book(), state.nonce, now + LOGIN_SECONDS + 60, now):
        raise LaunchRefused(USED)
    with transaction(book()):
        platform = lti_platforms.get(book(), platform.id) or platform
        if message.context.id != platform.context_id:
            return lti_setup.not_linked(platform, message)
        if (told := lti_course.as_told_by(platform, message)) != platform:
            platform = lti_platforms.save(book(), told)
        link = None if message.is_deep_link else lti_course.note_link(book(), platform, message)
    account = _account(platform, message)
    if link is None:
        return lti_choose.chooser(platform, message, account)
    sign_in.start_session(account, keep_forms=True)
    return redirect(_landing(account, link), 303)


def _registered(issuer: str, client_id: str | None) -> Platform:
    """A login need not name the client."""
    of_issuer = [each for each in lti_platforms.everything(book()) if each.issuer == issuer]
    found = [each for each in of_issuer if not client_id or each.client_id == client_id]
    if not found:
        client = f", with client id {client_id[:100]}" if client_id else ""
        raise LaunchRefused(
            f"This LMS is not registered here: its issuer is {issuer[:200]}{client}. "
            "An instructor can compare that with `autograder lti list`."
        )
    return next((each for each in found if each.context_id), found[-1])


def _is_framed() -> bool:
    return request.headers.get("Sec-Fetch-Dest", "document") in (
        "iframe",
        "frame",
        "embed",
        "object",
    )


def _state() -> State:
    """The login that this launch answers, if it is this browser's and still open."""
    if error := request.form.get("error"):
        said = request.form.get("error_description") or error
        raise LaunchRefused(f"The LMS did not sign you in. It says: “{said[:200]}”. {AGAIN}")
    given = request.form.get("state", "")
    state = unsigned(given, State, LOGIN_SECONDS, "The state of this sign-in", AGAIN)
    if lti_platforms.is_used(book(), state.nonce):
        raise LaunchRefused(USED)
    if not state.choosing:
        if _cookie(state) not in request.cookies:
            raise LaunchRefused(
                "This sign-in began in another browser, or this one did not keep its cookie. "
                "Allow cookies for this site, and open it from the LMS in a new window."
            )
        _set_cookie(_cookie(state), seconds=0)
    return state


def _cookie_prefix() -> str:
    return f"{current_app.config['SESSION_COOKIE_NAME']}-lti-"


def _cookie(state: State) -> str:
    """Each login has its own, so that several tabs can sign in at once."""
    return _cookie_prefix() + state.nonce


def _bind_to_browser(state: State) -> None:
    earlier = [name for name in request.cookies if name.startswith(_cookie_prefix())]
    for name in earlier[: 1 - MAX_OPEN_LOGINS][:50]:
        if name.removeprefix(_cookie_prefix()).isalnum() and name.isascii():
            _set_cookie(name, seconds=0)
    _set_cookie(_cookie(state), LOGIN_SECONDS)


def _set_cookie(name: str, seconds: int) -> None:
    # The launch is a POST from another site. Browsers take SameSite=None only over https, but
    # on loopback they send a new cookie that has no SameSite.
    secure = current_app.config["SESSION_COOKIE_SECURE"]

    @after_this_request
    def add(response: Response) -> Response:
        same_site = "None" if secure else None
        response.set_cookie(name, "1", seconds, secure=secure, httponly=True, samesite=same_site)
        return response


def _account(platform: Platform, message: Launch) -> Account:
    try:
        return admit(book(), report_writer().out, platform, members.from_launch(message.claims))
    finally:  # a refusal may have ended sessions
        access.keyring().current(NEW_KEY_SECONDS)


def _landing(account: Account, link: Link) -> str:
    name = link.assignment
    if not account.is_staff:
        if name in open_assignments():
            return url_for("student.assignment", name=name)
        if name:
            flash("That assignment is not open yet.")
        return access.STUDENTS_HOME
    if name in assignments.names(book()):
        return url_for("pages.overview", name=name)
    if name and name not in course().assignments():
        flash(f"That link names the assignment “{name[:100]}”, which this course does not have.")
    elif not name and link.resource_link and account.role == Role.INSTRUCTOR:
        offer = Markup('That link opens this page. <a href="{}">Choose an assignment for it</a>.')
        flash(offer.format(url_for("lti_setup.overview", _anchor="links")))
    return "/"
