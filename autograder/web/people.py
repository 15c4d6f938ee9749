"""The instructor's list of the course's people, to renew or revoke a link."""

from flask import Blueprint, abort, current_app, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from autograder.gradebook import accounts
from autograder.gradebook.accounts import Account, Role
from autograder.gradebook.database import transaction
from autograder.intake import course_roster
from autograder.model.sections import is_in
from autograder.service import address, links
from autograder.web import access, lti_roster, sections
from autograder.web.request_context import Page, book, field
from autograder.web.sign_in import start_session

views = Blueprint("people", __name__, url_prefix="/people")


@views.get("")
@access.allow(Role.INSTRUCTOR)
def listing() -> str:
    words = request.args.get("q", "").casefold().split()
    found = [each for each in accounts.everyone(book()) if all(w in _text(each) for w in words)]
    # An account keeps what `links` last read, and `grade` may have had a newer roster since.
    listed = {each.id: each.section for each in course_roster.members(book())}
    section_of = {
        each.id: listed.get(each.student.id) or each.student.section
        for each in found
        if each.student and not each.is_staff
    }
    if chosen := sections.chosen():
        found = [e for e in found if e.id in section_of and is_in(chosen, section_of[e.id])]
    found.sort(key=lambda each: (not each.is_staff, each.label.casefold()))
    return render_template(
        "people.html",
        page=Page(found, 100),
        lms=lti_roster.for_people_page(),
        section_of=section_of,
    )


@views.get("/<int(max=999999999):number>")
@access.allow(Role.INSTRUCTOR)
def person(number: int) -> str:
    return render_template("person.html", person=_account(number))


@views.post("/<int(max=999999999):number>")
@access.allow(Role.INSTRUCTOR)
def change_link(number: int) -> ResponseReturnValue:
    action, is_own = field("action"), number == access.account().id
    with transaction(book()):
        found = _account(number)
        if field("generation") != str(found.generation):  # such as by reloading the new link's page
            abort(409, "This link has changed since you opened the page. Nothing more was done.")
        if action == "renew":
            found, key = links.renew(book(), found, by=access.account())
        elif action == "revoke" and not is_own:
            accounts.lock_out(book(), found, revoked=True)
        else:
            abort(400, "You can renew any link, and revoke any but your own.")
    access.keyring().current()
    if action == "revoke":
        flash(f"{found.label} is signed out, and their links no longer work.")
        return redirect(url_for(".listing"), 303)
    if is_own:
        start_session(found)
    url = current_app.extensions["url"] or request.host_url.rstrip("/")
    return render_template("person.html", person=found, new_link=address.link(url, key))


def _account(number: int) -> Account:
    return accounts.get(book(), number) or abort(404, "The course has no such person.")


def _text(account: Account) -> str:
    ids = account.student.ids.values() if account.student else ()
    return " ".join([account.label, account.email, *ids]).casefold()
