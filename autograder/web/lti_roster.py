"""The LMS's roster on the People page: reading it now, and settling who is who."""

import time
from typing import Any

from flask import Blueprint, abort, flash, redirect, request, url_for
from flask.typing import ResponseReturnValue

from autograder.gradebook import lti_platforms, lti_users
from autograder.gradebook.accounts import Role
from autograder.gradebook.lti_platforms import Platform
from autograder.model.errors import Problem
from autograder.service import lti_people, lti_roster
from autograder.web import access
from autograder.web.request_context import book, field, report_writer

views = Blueprint("lti_roster", __name__, url_prefix="/people/lms")


def for_people_page() -> dict[str, Any] | None:
    if not (platform := lti_platforms.linked(book())):
        return None
    reading = lti_roster.last_reading(book(), platform)
    users = lti_users.everyone(book(), platform)
    return {
        "platform": platform,
        "reading": reading,
        "minutes_ago": max(0, int(time.time() - reading.started) // 60),
        "held": {user.account for user in users},
        "students": sum(user.gets_grades and not user.member.is_test for user in users),
        "lookalikes": lti_people.lookalikes(book(), platform),
    }


@views.post("/read")
@access.allow(Role.INSTRUCTOR)
def read_now() -> ResponseReturnValue:
    platform = _linked()
    if not platform.members_url:
        abort(409, "The LMS has not offered its roster yet. Open the tool from the LMS first.")
    reading = lti_roster.read(book(), report_writer().out, platform)
    flash("The roster was not read." if reading.error else "The roster is up to date.")
    return _back()


@views.post("/settle")
@access.allow(Role.INSTRUCTOR)
def settle() -> ResponseReturnValue:
    own, other = (request.form.get(name, 0, type=int) for name in ("own", "other"))
    if field("verdict") not in ("same", "different"):
        abort(400, "Say whether they are one person or two.")
    same = field("verdict") == "same"
    try:
        found = lti_people.settle(book(), _linked(), own, other, same=same)
    except Problem as error:
        abort(409, str(error))
    verdict = "one person" if same else "two people"
    flash(f"{found.own.label} and {found.other.label} are {verdict}.")
    return _back()


def _linked() -> Platform:
    return lti_platforms.linked(book()) or abort(409, "No LMS course is linked.")


def _back() -> ResponseReturnValue:
    access.keyring().current()
    return redirect(url_for("people.listing"), 303)
