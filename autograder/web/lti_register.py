"""Dynamic registration: an LMS's administrator opens an instructor's address in the LMS's frame."""

import secrets
import threading
import time
from urllib.parse import urlsplit

from flask import Blueprint, request, url_for
from flask.typing import ResponseReturnValue
from msgspec import Struct

from autograder.gradebook import accounts, lti_platforms
from autograder.gradebook.accounts import Account, Role
from autograder.gradebook.database import transaction
from autograder.lms.lti import registration
from autograder.lms.lti.launch import LaunchRefused
from autograder.lms.lti.services import ServiceError, is_safe_address
from autograder.service import lti_course
from autograder.web import access
from autograder.web.lti_pages import (
    addresses,
    explain_in_frames,
    frameable,
    own_url,
    refusal,
    signed,
    unsigned,
)
from autograder.web.request_context import book

INVITATION_DAYS = 7
INVITATION_SECONDS = INVITATION_DAYS * 86400
ASK = "Ask the instructor for a new one, from the LMS page of this server."

views = Blueprint("lti_register", __name__, url_prefix="/lti")
explain_in_frames(views)
_registering = threading.Lock()  # an address is used up only by success, so tries must take turns


class Invitation(Struct, frozen=True, array_like=True):
    id: str
    account: int
    generation: int


def new_address(instructor: Account) -> str:
    invitation = Invitation(secrets.token_hex(16), instructor.id, instructor.generation)
    return own_url() + url_for("lti_register.register", token=signed(invitation))


@views.route("/register", methods=["GET", "POST"])
@access.public
def register() -> ResponseReturnValue:
    """A GET only asks, so a mail scanner that fetches the address spoils nothing."""
    _invitation()
    configuration = request.args.get("openid_configuration", "")
    if not configuration:
        advice = "Paste this address into the LMS, where it asks for a dynamic registration URL."
        return refusal(advice, 400)
    if not is_safe_address(configuration):
        return refusal("The LMS's configuration is not at an https address.", 400)
    if request.method != "POST":
        return frameable("register", host=urlsplit(configuration).netloc, url=own_url())
    if not _registering.acquire(blocking=False):
        return refusal("Another registration is under way. Try again in a minute.", 409)
    try:
        invitation, token = _invitation(), request.args.get("registration_token", "")
        platform = registration.register(configuration, token, addresses())
        with transaction(book()):
            now = time.time()
            lti_platforms.use_once(book(), invitation.id, now + INVITATION_SECONDS, now)
            platform = lti_course.register(book(), platform)
    except ServiceError as error:
        return refusal(f"The tool was not registered, and its address still works. {error}", 502)
    finally:
        _registering.release()
    return frameable("registered", platform=platform)


def _invitation() -> Invitation:
    what = "This address for registering"
    found = unsigned(request.args.get("token", ""), Invitation, INVITATION_SECONDS, what, ASK)
    if lti_platforms.is_used(book(), found.id):
        raise LaunchRefused(f"{what} was already used. {ASK}")
    author = accounts.get(book(), found.account)
    if not author or (author.role, author.generation) != (Role.INSTRUCTOR, found.generation):
        raise LaunchRefused(f"{what} ended with the sign-in of the instructor who made it. {ASK}")
    return found
