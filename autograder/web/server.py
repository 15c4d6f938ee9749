"""Serving the application, on loopback only."""

import gc
import logging
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from waitress.server import BaseWSGIServer, create_server

from autograder.gradebook import assignments
from autograder.gradebook.database import open_gradebook
from autograder.model.errors import Problem
from autograder.web.app import create_app
from autograder.web.keyrings import ReviewKeyring
from autograder.web.report_writer import ReportWriter

HOST = "127.0.0.1"


class Review(NamedTuple):
    server: BaseWSGIServer
    links: dict[str, str]  # by TA
    writer: ReportWriter


@contextmanager
def listening(out: Path, port: int, tas: list[str]) -> Iterator[Review]:
    """Ready for `server.run()`. On leaving, it waits for reports that are still being written."""
    with open_gradebook(out) as book:
        tokens, writer = {ta: secrets.token_urlsafe(24) for ta in tas}, ReportWriter(out.resolve())
        try:
            server = create_server(
                create_app(writer, ReviewKeyring(tokens)), host=HOST, port=port, threads=8
            )
        except OSError as error:
            raise Problem(f"Port {port}: {error.strerror}. Choose another with --port.") from error
        assert isinstance(server, BaseWSGIServer)
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # a gallery fills the queue
        try:
            import_module(
                "autograder.formats.otter.gradescope_results"
            )  # so that the first save is quick
            for name in assignments.names(book):
                writer.refresh(book, name)
            gc.freeze()  # or every few pages would wait for a walk over otter's modules
            gc.set_threshold(50_000)  # a page makes many small objects, and no cycles
            address = f"http://{HOST}:{server.getsockname()[1]}/sign-in?token="
            yield Review(server, {ta: address + token for ta, token in tokens.items()}, writer)
        finally:
            server.close()
            writer.finish()
