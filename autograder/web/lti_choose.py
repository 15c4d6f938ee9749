"""Deep linking: staff choose an assignment inside the LMS's frame, with no cookie."""

from flask import Blueprint, Response, request
from flask.typing import ResponseReturnValue
from msgspec import Struct

from autograder.gradebook import accounts, lti_platforms
from autograder.gradebook.accounts import Account
from autograder.gradebook.lti_platforms import Platform
from autograder.lms.lti import deep_link, tool_key
from autograder.lms.lti.launch import AGAIN, DeepLinkSettings, Launch, LaunchRefused
from autograder.model.records import points_possible
from autograder.web import access
from autograder.web.lti_pages import (
    addresses,
    explain_in_frames,
    frameable,
    signed,
    unsigned,
)
from autograder.web.request_context import book, field, report_writer
from autograder.web.student_work import course

CHOICE_SECONDS = 900
STAFF_ONLY = "Only the course's staff can add an assignment."

views = Blueprint("lti_choose", __name__, url_prefix="/lti")
explain_in_frames(views)


class Choosing(Struct, frozen=True):
    platform: int
    context_id: str
    account: int
    settings: DeepLinkSettings


def chooser(platform: Platform, launch: Launch, account: Account) -> Response:
    if not (account.is_staff and launch.deep_link):
        raise LaunchRefused(STAFF_ONLY)
    ticket = signed(Choosing(platform.id, platform.context_id, account.id, launch.deep_link))
    choices = [(each, points_possible(each.questions)) for each in course().assignments().values()]
    return frameable("choose", ticket=ticket, choices=choices)


@views.post("/choose")
@access.public
def choose() -> ResponseReturnValue:
    ticket = unsigned(field("ticket"), Choosing, CHOICE_SECONDS, "This list", AGAIN)
    platform = lti_platforms.get(book(), ticket.platform)
    if not platform or platform.context_id != ticket.context_id:
        raise LaunchRefused("This LMS course is no longer linked.")
    account = accounts.get(book(), ticket.account)
    if not account or account.revoked or account.dropped or not account.is_staff:
        raise LaunchRefused(STAFF_ONLY)
    name = request.form.get("assignment", "")
    chosen = course().assignments().get(name)
    if name and not chosen:
        raise LaunchRefused(f"The course no longer has that assignment. {AGAIN}")
    key = tool_key.load(report_writer().out)
    answer = deep_link.response(platform, ticket.settings, chosen, addresses().launch, key)
    return frameable("chosen", address=ticket.settings.deep_link_return_url, answer=answer)
