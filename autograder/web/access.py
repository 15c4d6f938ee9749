"""Who may come in, and what a browser may do with the pages."""

import secrets

from flask import Flask, Response, abort, redirect, request, session, url_for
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
    )

    @app.get("/sign-in")
    def sign_in() -> BaseResponse:
        given = request.args.get("token", "")
        name = next((name for name, token in tokens.items() if _same(given, token)), None)
        if name is None:
            abort(401, "That link is not valid. Links last until autograder review is stopped.")
        if session.get("ta") != name:
            session.update(ta=name, csrf=secrets.token_urlsafe(24))
        return redirect(url_for("pages.home"))

    @app.before_request
    def admit() -> None:
        if request.endpoint in PUBLIC:
            return
        if request.routing_exception and request.routing_exception.code == 400:
            abort(400, "Open this page as 127.0.0.1 or localhost.")
        if "ta" not in session:
            abort(401, "Open the sign-in link that autograder review printed for you.")
        if request.method == "POST" and not _same(request.form.get("csrf", ""), session["csrf"]):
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
