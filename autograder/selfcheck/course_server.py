"""The student's side of the course server's API."""

import time
from contextlib import suppress
from http import HTTPStatus
from pathlib import Path
from typing import Any
from urllib.parse import quote

import msgspec
import requests

from autograder.model.errors import Problem
from autograder.model.receipt import Receipt
from autograder.selfcheck.personal_link import Link

WAIT_SECONDS = 120
TIMEOUTS = (15, 120)  # seconds to connect, and of silence after that


class KeyRefused(Problem):
    pass


class NoAnswer(Problem):
    """The server may or may not have acted."""


class _Error(msgspec.Struct):
    error: str


def send(link: Link, assignment: str, path: Path) -> Receipt:
    """It is tried once only, as a second try might use up a second attempt."""
    address = f"assignments/{quote(assignment, safe='')}/submissions"
    return _call(link, "POST", address, files={"file": (path.name, path.read_bytes())})


def wait_for_result(link: Link, receipt: Receipt) -> Receipt:
    """Still queued, if the wait is too long. It outlasts a restart of the server."""
    deadline, pause = time.monotonic() + WAIT_SECONDS, 0.1
    while receipt.state == "queued" and time.monotonic() < deadline:
        time.sleep(pause)
        pause = min(1.4 * pause, 5)
        with suppress(Problem):
            receipt = _call(link, "GET", f"submissions/{quote(receipt.id, safe='')}")
    return receipt


def _call(link: Link, method: str, address: str, **body: Any) -> Receipt:
    def with_key(request: requests.PreparedRequest) -> requests.PreparedRequest:
        request.headers["Authorization"] = f"Bearer {link.key}"  # as `auth`, or .netrc would win
        return request

    with requests.Session() as session:
        # Plain http must not pass through a proxy.
        session.trust_env = link.server.startswith("https:")
        try:
            reply = session.request(
                method,
                f"{link.server}/api/{address}",
                auth=with_key,
                allow_redirects=False,
                timeout=TIMEOUTS,
                **body,
            )
        except requests.exceptions.SSLError:
            raise NoAnswer(f"no secure connection to {link.server} could be kept up.") from None
        except requests.RequestException:
            raise NoAnswer(f"{link.server} did not answer.") from None
    return _read(link, reply)


def _read(link: Link, reply: requests.Response) -> Receipt:
    status = reply.status_code
    if reply.is_redirect:
        raise Problem(
            f"{link.server} points to another address, and your key is not sent on. Ask course "
            "staff for a new link, and run grader.submit(new_link=True)."
        )
    with suppress(msgspec.DecodeError):
        if reply.ok:
            return msgspec.json.decode(reply.content, type=Receipt)
        said = msgspec.json.decode(reply.content, type=_Error).error
        if status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
            raise KeyRefused(f"{said} Run grader.submit() again to give another link.")
        if status != HTTPStatus.INTERNAL_SERVER_ERROR:
            raise Problem(said)
    if status == HTTPStatus.REQUEST_ENTITY_TOO_LARGE:  # from the proxy
        raise Problem("the zip is larger than the server takes. Leave out large files.")
    raise NoAnswer(f"{link.server} gave an answer that is not a receipt (HTTP {status}).")
