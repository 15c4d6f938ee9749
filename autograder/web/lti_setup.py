"""The instructor's LMS page: registering, linking the one course, and what each link opens."""

import json
import shlex

from flask import Blueprint, Response, abort, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from msgspec import Struct
from msgspec.structs import replace

from autograder.gradebook import lti_platforms
from autograder.gradebook.accounts import Role
from autograder.gradebook.database import transaction
from autograder.gradebook.lti_platforms import Platform
from autograder.lms.lti import registration
from autograder.lms.lti.launch import AGAIN, Launch, LaunchRefused
from autograder.service import address, lti_course
from autograder.web import access, lti_register
from autograder.web.lti_pages import addresses, frameable, own_url, signed, unsigned
from autograder.web.request_context import book, field
from autograder.web.student_work import course

OFFER_SECONDS = 3600

views = Blueprint("lti_setup", __name__, url_prefix="/lti")


class Offer(Struct, frozen=True):
    """An LMS course that launched, and waits for one of our instructors to link it."""

    platform: Platform
    launched_by: str


@views.get("")
@access.allow(Role.INSTRUCTOR)
def overview(new_address: str = "") -> str:
    linked = lti_platforms.linked(book())
    return render_template(
        "lti/overview.html",
        platforms=lti_platforms.everything(book()),
        linked=linked,
        links=lti_platforms.links(book(), linked) if linked else [],
        choices=course().assignments(),
        ours=addresses(),
        is_public=address.is_public(own_url()),
        new_address=new_address,
        days=lti_register.INVITATION_DAYS,
    )


@views.post("")
@access.allow(Role.INSTRUCTOR)
def invite() -> str:
    return overview(lti_register.new_address(access.account()))


@views.get("/canvas.json")
@access.public
def canvas_json() -> Response:
    """Canvas fetches it, and it holds only this server's addresses."""
    text = json.dumps(registration.canvas_configuration(addresses()), indent=2)
    return Response(text, mimetype="application/json")


@views.post("/links")
@access.allow(Role.INSTRUCTOR)
def change_link() -> ResponseReturnValue:
    name = field("assignment")
    if name and name not in course().assignments():
        abort(400, "The course has no such assignment.")
    with transaction(book()):
        platform = lti_platforms.linked(book())
        link = lti_platforms.link(book(), platform, field("link")) if platform else None
        if link is None:
            abort(404, "The LMS course has no such link.")
        if link.named_by_lms:
            abort(409, "This link names its assignment in the LMS. Change it there.")
        lti_platforms.save_link(book(), replace(link, assignment=name))
    flash(f"Saved: {link.title or 'the link'} opens {name or 'the home page'}.")
    return redirect(url_for(".overview"), 303)


def not_linked(platform: Platform, launch: Launch) -> Response:
    """The refusal of a launch from any course but the linked one."""
    if lti_platforms.linked(book()):
        raise LaunchRefused(
            "This server belongs to another course of the LMS, and only that course can open it. "
            f"You came from the course with context id {launch.context.id}."
        )
    told = lti_course.as_told_by(platform, launch)
    command = ["autograder", "lti", "link", told.context_id]
    if not platform.deployment_id:
        command += ["--deployment-id", told.deployment_id]
    if len(lti_platforms.everything(book())) > 1:
        command += ["--issuer", told.issuer, "--client-id", told.client_id]
    offer = url_for("lti_setup.confirm", offer=signed(Offer(told, launch.name or "")))
    return frameable("not_linked", 403, platform=told, command=shlex.join(command), offer=offer)


@views.route("/confirm", methods=["GET", "POST"])
@access.allow(Role.INSTRUCTOR)
def confirm() -> ResponseReturnValue:
    if "offer" not in request.args:
        return redirect(url_for(".overview"), 303)
    try:
        offer = unsigned(request.args["offer"], Offer, OFFER_SECONDS, "This request", AGAIN)
    except LaunchRefused as error:
        abort(400, str(error))
    with transaction(book()):
        told, known = offer.platform, lti_platforms.get(book(), offer.platform.id)
        if linked := lti_platforms.linked(book()):
            abort(409, f"{linked.context_title or linked.context_id} is linked already.")
        if not known or known.deployment_id not in ("", told.deployment_id):
            abort(409, f"The LMS's registration has changed since that launch. {AGAIN}")
        if request.method != "POST":
            return render_template("lti/confirm.html", offer=offer)
        urls = {name: getattr(known, name) for name in ("auth_url", "token_url", "keys_url")}
        lti_course.link_course(book(), replace(told, **urls))
    title = told.context_title or "The course"
    flash(f"{title} is linked. Go back to the LMS, and open the tool or select its content again.")
    return redirect(url_for(".overview"), 303)
