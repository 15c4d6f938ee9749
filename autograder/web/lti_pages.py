"""What the LTI routes share: signed values, and pages that may stand in an LMS's frame."""

import sqlite3
from typing import TypeVar

import msgspec
from flask import Blueprint, Response, current_app, render_template, request
from itsdangerous import BadData, SignatureExpired, URLSafeTimedSerializer
from werkzeug.exceptions import HTTPException

from autograder.lms.lti.launch import LaunchRefused
from autograder.lms.lti.registration import Addresses
from autograder.model.errors import Problem
from autograder.web import access

T = TypeVar("T", bound=msgspec.Struct)
# These pages act on no session, so whoever frames them gains nothing. A form may lead to the LMS.
FRAMEABLE = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src data:; base-uri 'none'"
)


def own_url() -> str:
    return str(current_app.extensions["url"] or request.host_url.rstrip("/"))


def addresses() -> Addresses:
    return Addresses.at(own_url())


def signed(value: msgspec.Struct) -> str:
    """The browser carries it, so the server stores nothing. It is not secret."""
    return _signer(type(value)).dumps(msgspec.to_builtins(value))


def unsigned(text: str, kind: type[T], seconds: int, what: str, advice: str) -> T:
    try:
        return msgspec.convert(_signer(kind).loads(text, max_age=seconds), kind)
    except SignatureExpired as error:
        raise LaunchRefused(f"{what} has expired. {advice}") from error
    except (BadData, msgspec.ValidationError) as error:
        raise LaunchRefused(f"{what} was not made by this server. {advice}") from error


def frameable(template: str, status: int = 200, **values: object) -> Response:
    page = render_template(f"lti/{template}.html", **values)
    return Response(page, status, {"Content-Security-Policy": FRAMEABLE})


def refusal(cause: object, status: int = 403) -> Response:
    return frameable("refused", status, cause=str(cause))


def explain_in_frames(views: Blueprint) -> None:
    """In a frame, the usual error page would show only the browser's refusal to load it."""
    views.register_error_handler(Problem, refusal)

    @views.errorhandler(HTTPException)
    def failed(error: HTTPException) -> Response:
        return refusal(error.description, error.code or 500)

    @views.errorhandler(sqlite3.OperationalError)
    def unavailable(error: sqlite3.OperationalError) -> Response:
        current_app.logger.error("gradebook.sqlite: %s", error)
        return refusal("The server cannot do that now. Try again soon, from the LMS.", 503)


def _signer(kind: type) -> URLSafeTimedSerializer:
    return URLSafeTimedSerializer(access.keyring().secret, salt=f"lti {kind.__name__}")
