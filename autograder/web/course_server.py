"""Starting and stopping the course server."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from waitress.server import BaseWSGIServer

from autograder.formats.loading import assignment_names
from autograder.gradebook import accounts
from autograder.gradebook.database import open_gradebook
from autograder.model.errors import Problem, WrongCall
from autograder.sandbox.host import protection
from autograder.service import address
from autograder.service.links import demo_course
from autograder.service.lti_roster import reading_on_schedule
from autograder.service.lti_sending_thread import sending
from autograder.service.served_course import ServedCourse
from autograder.web.app import create_app
from autograder.web.keyrings import CourseKeyring
from autograder.web.report_writer import ReportWriter
from autograder.web.server import bound, http_server, warm_up

LOCK_FILE = "serve.lock"
MAX_BODY_BYTES = 100 << 20  # each route has a lower limit, with a message of its own


class Running(NamedTuple):
    server: BaseWSGIServer
    local: str
    url: str
    has_accounts: bool


@contextmanager
def serving(course: Path, out: Path, port: int, url: str = "") -> Iterator[Running]:
    """Ready for `server.run()`. On leaving, it ends the workers and finishes the reports."""
    url, out = address.checked(url) if url else "", out.resolve()
    protection.choose(optional=False)
    course = _course_folder(course, out)
    with ExitStack() as stack:
        with open_gradebook(out, create=True) as book:
            stack.enter_context(_only_server(out))
            listener = stack.enter_context(bound(port))
            local = address.local(listener.getsockname()[1])
            url = url or local
            address.remember(book, url)
            has_accounts = bool(accounts.everyone(book))
        writer = ReportWriter(out)
        stack.callback(writer.finish)
        served = stack.enter_context(closing(ServedCourse(course, out)))
        app = create_app(writer, CourseKeyring(out), served, url)
        server = http_server(app, listener, 16, MAX_BODY_BYTES, https=address.is_public(url))
        stack.callback(server.close)
        stack.enter_context(sending(out, writer.refresh_changed))
        stack.enter_context(reading_on_schedule(out))
        warm_up()
        yield Running(server, local, url, has_accounts)


def _course_folder(here: Path, out: Path) -> Path:
    if assignment_names(here):
        return here.resolve()
    if found := demo_course(out):
        return found
    if (here / "otter_config.json").exists():
        return here.resolve()  # its first assignment is yet to come
    raise WrongCall(
        f"{here.resolve()} holds no assignments. Run this in a course folder, "
        "or try `autograder demo` first."
    )


@contextmanager
def _only_server(out: Path) -> Iterator[None]:
    """The kernel lets go of the lock however this process ends, and no worker inherits it."""
    with (out / LOCK_FILE).open("ab") as file:
        try:
            os.lockf(file.fileno(), os.F_TLOCK, 0)
        except (BlockingIOError, PermissionError):
            raise Problem(
                f"Another `autograder serve` is already running on {out}. "
                "Stop that first, or give this one another --out."
            ) from None
        yield
