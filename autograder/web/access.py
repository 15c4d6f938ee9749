"""Who may come in, and what a browser may do with the pages."""

import hashlib
from collections.abc import Callable
from typing import NamedTuple, TypeVar
from urllib.parse import urlsplit

from flask import Flask, Response, abort, current_app, redirect, request
from flask.typing import ResponseReturnValue
from flask_login import LoginManager, UserMixin, current_user
from flask_wtf.csrf import CSRFError, CSRFProtect

from autograder.gradebook.accounts import Account, Role
from autograder.web.keyrings import NEW_KEY_SECONDS, UPLOAD_SECONDS, Keyring

POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
    "connect-src 'self'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'"
)
# For a figure or a student's report, opened by itself.
INERT = (
    "default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'none'; "
    "sandbox allow-same-origin"
)
STAFF = (Role.TA, Role.INSTRUCTOR)
PUBLIC = ("sign_in.by_link", "static", "shared_style")
STUDENTS_HOME = "/course/"
FORM_BYTES = 200_000
FORM_TOO_LARGE = f"Nothing was saved, as that is too large. The limit is {FORM_BYTES // 1000} kB."

View = TypeVar("View", bound=Callable[..., object])


class Rule(NamedTuple):
    roles: tuple[Role, ...] = ()
    max_bytes: int = FORM_BYTES
    too_large: str = FORM_TOO_LARGE


class Visitor(UserMixin):  # type: ignore[misc]
    def __init__(self, account: Account, session_id: str = "") -> None:
        self.account, self.session_id, self.id = account, session_id, account.label

    def get_id(self) -> str:
        return f"{self.account.id}:{self.account.generation}:{self.session_id}"


def allow(
    *roles: Role, max_bytes: int = FORM_BYTES, too_large: str = FORM_TOO_LARGE
) -> Callable[[View], View]:
    """Opens a route to these roles, for bodies up to that size. Without it, it refuses everyone."""

    def mark(view: View) -> View:
        vars(view)["access"] = Rule(roles, max_bytes, too_large)
        return view

    return mark


def public(view: View) -> View:
    """Opens a route to everyone, with no check of its forms. It must not act on a session."""
    vars(view)["public"] = True
    return view


def account() -> Account:
    """Whoever is signed in."""
    found: Account = current_user.account
    return found


def ta_name() -> str:
    """The name of the member of staff who is signed in."""
    return account().name


def keyring() -> Keyring:
    found: Keyring = current_app.extensions["keyring"]
    return found


def is_api() -> bool:
    return request.path.startswith("/api/")


def _patience() -> float:
    """Only what a student sends goes by an old copy of the accounts rather than wait."""
    is_sent = request.method == "POST" and (is_api() or request.path.startswith(STUDENTS_HOME))
    return UPLOAD_SECONDS if is_sent else NEW_KEY_SECONDS


def guard(app: Flask, keys: Keyring, url: str = "") -> None:
    """`url` is the public address, if a proxy leads here."""
    public = urlsplit(url)
    secure = public.scheme == "https"
    # Cookies take no notice of ports, so two servers need two names.
    cookie = f"autograder-{hashlib.sha256(keys.secret).hexdigest()[:8]}"
    app.extensions["keyring"] = keys
    app.config.update(
        SECRET_KEY=keys.secret,
        TRUSTED_HOSTS=["127.0.0.1", "localhost", *filter(None, [public.hostname])],
        MAX_CONTENT_LENGTH=FORM_BYTES,
        SESSION_COOKIE_NAME=f"__Host-{cookie}" if secure else cookie,
        SESSION_COOKIE_SECURE=secure,
        SESSION_COOKIE_SAMESITE="Lax",
        WTF_CSRF_FIELD_NAME="csrf",
        WTF_CSRF_TIME_LIMIT=None,  # a form may stay open for hours
        WTF_CSRF_CHECK_DEFAULT=False,  # `admit` asks, once it knows who this is
        WTF_CSRF_SSL_STRICT=False,  # the token is enough, and some browsers send no Referer
    )
    logins, forms = LoginManager(app), CSRFProtect(app)
    logins.session_protection = None  # a phone's address changes as it moves

    @logins.user_loader  # type: ignore[untyped-decorator]
    def by_cookie(remembered: str) -> Visitor | None:
        number, generation, session_id = remembered.split(":")
        if is_api():
            return None
        found = keys.by_session(int(number), int(generation), session_id, _patience())
        return Visitor(found, session_id) if found else None

    @logins.request_loader  # type: ignore[untyped-decorator]
    def by_header(_: object) -> Visitor | None:
        """The API takes a key and never a cookie, so no other site can call it for a visitor."""
        given = request.authorization
        key = given.token if is_api() and given and given.type == "bearer" else None
        found = keys.by_key(key, _patience()) if key else None
        return Visitor(found) if found else None

    @app.before_request
    def admit() -> ResponseReturnValue | None:
        view = app.view_functions.get(request.endpoint or "")
        if request.endpoint in PUBLIC or hasattr(view, "public"):
            return None
        if request.routing_exception and request.routing_exception.code == 400:
            abort(400, f"Open this page as {url or '127.0.0.1 or localhost'}.")
        if not current_user.is_authenticated:
            no_key = "That key is not valid. Send the one in your personal link, as a Bearer key."
            abort(401, no_key if is_api() else keys.advice)
        if request.endpoint is None:
            return None  # Flask answers: not found, or a redirect
        if request.path == "/" and not account().is_staff:
            return redirect(STUDENTS_HOME)
        rule = getattr(view, "access", Rule())
        if account().role not in rule.roles:
            abort(403, f"This page is not for you. You are signed in as {account().label}.")
        request.max_content_length = rule.max_bytes
        if (request.content_length or 0) > rule.max_bytes:
            abort(413, rule.too_large)
        try:
            if not is_api():
                forms.protect()
        except CSRFError:
            abort(403, "That form did not come from this sign-in. Reload the page and try again.")
        return None

    @app.after_request
    def restrict(response: Response) -> Response:
        response.headers.setdefault("Content-Security-Policy", POLICY)
        response.headers.setdefault("Cache-Control", "no-store")
        response.headers["X-Content-Type-Options"] = "nosniff"
        has_key = "token" in request.args
        response.headers["Referrer-Policy"] = "no-referrer" if has_key else "same-origin"
        response.headers["Cross-Origin-Resource-Policy"] = "same-origin"
        if secure:
            response.headers["Strict-Transport-Security"] = "max-age=31536000"
        if response.status_code == 401 and is_api():
            response.headers["WWW-Authenticate"] = "Bearer"
        return response
