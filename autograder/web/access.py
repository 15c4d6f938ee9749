"""Who may come in, and what a browser may do with the pages."""

import secrets

from flask import Flask, Response, abort, redirect, request, session, url_for
from flask_login import LoginManager, UserMixin, current_user, login_user
from flask_wtf.csrf import CSRFError, CSRFProtect
from werkzeug.wrappers import Response as BaseResponse

POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
    "form-action 'self'; frame-ancestors 'none'; base-uri 'none'"
)
# For a figure or a student's report, opened by itself.
INERT = (
    "default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'none'; "
    "sandbox allow-same-origin"
)
PUBLIC = ("sign_in", "static", "shared_style")


class Ta(UserMixin):  # type: ignore[misc]
    def __init__(self, name: str) -> None:
        self.id = name


def ta_name() -> str:
    """The name of the TA who is signed in."""
    return str(current_user.id)


def new_tokens(names: list[str]) -> dict[str, str]:
    """A token for each TA. They are kept in memory only, so a restart ends every sign-in."""
    return {name: secrets.token_urlsafe(24) for name in names}


def guard(app: Flask, tokens: dict[str, str]) -> None:
    app.config.update(
        SECRET_KEY=secrets.token_bytes(32),
        TRUSTED_HOSTS=["127.0.0.1", "localhost"],
        MAX_CONTENT_LENGTH=200_000,
        # Cookies take no notice of ports, so two servers need two names.
        SESSION_COOKIE_NAME=f"review-{secrets.token_hex(4)}",
        SESSION_COOKIE_SAMESITE="Lax",
        WTF_CSRF_FIELD_NAME="csrf",
        WTF_CSRF_TIME_LIMIT=None,  # a form may stay open for hours
        WTF_CSRF_CHECK_DEFAULT=False,  # `admit` asks, once it knows who this is
    )
    LoginManager(app).user_loader(lambda name: Ta(name) if name in tokens else None)
    forms = CSRFProtect(app)

    @app.get("/sign-in")
    def sign_in() -> BaseResponse:
        given = request.args.get("token", "")
        name = next((name for name, token in tokens.items() if _same(given, token)), None)
        if name is None:
            abort(401, "That link is not valid. Links last until autograder review is stopped.")
        if current_user.get_id() != name:
            session.pop("csrf", None)  # a form that another TA left open must not save as this one
            login_user(Ta(name))
        return redirect(url_for("pages.home"))

    @app.before_request
    def admit() -> None:
        """Runs for every route, so that a new one needs a sign-in unless it is in PUBLIC."""
        if request.endpoint in PUBLIC:
            return
        if request.routing_exception and request.routing_exception.code == 400:
            abort(400, "Open this page as 127.0.0.1 or localhost.")
        if not current_user.is_authenticated:
            abort(401, "Open the sign-in link that autograder review printed for you.")
        try:
            forms.protect()
        except CSRFError:
            abort(403, "That form did not come from this sign-in. Reload the page and try again.")

    @app.after_request
    def restrict(response: Response) -> Response:
        response.headers.setdefault("Content-Security-Policy", POLICY)
        response.headers.setdefault("Cache-Control", "no-store")
        response.headers["X-Content-Type-Options"] = "nosniff"
        response.headers["Referrer-Policy"] = "same-origin"
        response.headers["Cross-Origin-Resource-Policy"] = "same-origin"
        return response


def _same(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(), secret.encode())
