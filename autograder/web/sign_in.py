"""Opening and ending a session."""

import hmac
import secrets

from flask import Blueprint, abort, flash, redirect, render_template, request, session
from flask.typing import ResponseReturnValue
from flask_login import current_user, login_user

from autograder.gradebook import settings
from autograder.gradebook.accounts import Account, Role
from autograder.web import access
from autograder.web.request_context import book

views = Blueprint("sign_in", __name__)


@views.get("/sign-in")
def by_link() -> ResponseReturnValue:
    """A link works any number of times, so a mail scanner that fetches it spoils nothing."""
    found = access.keyring().by_key(request.args.get("token", "").strip())
    if found is None:
        abort(401, f"That link is not valid. {access.keyring().advice}")
    if request.headers.get("Sec-Fetch-Dest", "document") != "document":
        abort(403, "Open this link in a tab of its own.")
    if not current_user.is_authenticated:
        start_session(found)
    elif access.account().id != found.id:
        # Or another site could swap the account unseen, and be handed the next upload.
        if request.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site"):
            return render_template("switch_account.html", other=found)
        start_session(found)
    return redirect("/")


@views.post("/sign-out")
@access.allow(*Role)
def sign_out() -> ResponseReturnValue:
    account, session_id = access.account(), current_user.session_id
    session.clear()
    access.keyring().end_session(account, session_id)
    flash("You have signed out.")
    return redirect("/", 303)


def start_session(account: Account, *, keep_forms: bool = False) -> None:
    """With `keep_forms`, forms stay valid from one such session of the account to the next."""
    session.clear()  # a form that someone else left open must not save as this account
    if keep_forms:  # each launch from an LMS starts a session, while earlier tabs are still open
        whose = f"forms of {account.id}:{account.generation}".encode()
        session["csrf"] = hmac.new(access.keyring().secret, whose, "sha256").hexdigest()
    login_user(access.Visitor(account, secrets.token_hex(16)))
    if account.is_staff:
        session["hide_names"] = bool(settings.get(book(), _hiding(account)))


def hide_names(hidden: bool) -> None:
    """The choice holds for later sign-ins too."""
    settings.put(book(), _hiding(access.account()), "yes" if hidden else "")
    session["hide_names"] = hidden


def _hiding(account: Account) -> str:
    return f"hide names from {account.name}"
