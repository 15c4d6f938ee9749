"""Serving the application, on loopback only."""

import gc
import logging
import os
import secrets
import socket
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from flask import Flask
from waitress.server import BaseWSGIServer, create_server

from autograder.gradebook.database import open_gradebook
from autograder.model.errors import Problem
from autograder.service import address
from autograder.web.app import create_app
from autograder.web.arrival import StampingChannel
from autograder.web.keyrings import ReviewKeyring
from autograder.web.report_writer import ReportWriter


class Review(NamedTuple):
    server: BaseWSGIServer
    links: dict[str, str]  # by TA
    writer: ReportWriter


@contextmanager
def listening(out: Path, port: int, tas: list[str]) -> Iterator[Review]:
    """Ready for `server.run()`. On leaving, it waits for reports that are still being written."""
    with open_gradebook(out) as book, bound(port) as listener:
        keys, writer = {ta: secrets.token_urlsafe(24) for ta in tas}, ReportWriter(out.resolve())
        app, url = create_app(writer, ReviewKeyring(keys)), address.local(listener.getsockname()[1])
        try:
            with closing(http_server(app, listener, 8, 10 << 20)) as server:
                warm_up()
                writer.start(book)
                yield Review(server, {ta: address.link(url, keys[ta]) for ta in tas}, writer)
        finally:
            writer.finish()


def bound(port: int) -> socket.socket:
    try:
        return socket.create_server((address.HOST, port), backlog=1024)
    except OSError as error:
        cause = os.strerror(error.errno or 0)
        raise Problem(f"Port {port}: {cause}. Choose another with --port.") from error


def http_server(
    app: Flask, listener: socket.socket, threads: int, max_bytes: int, *, https: bool = False
) -> BaseWSGIServer:
    """Waitress reads a whole request before a thread gets it, so a slow client holds none."""
    server = create_server(
        app,
        sockets=[listener],
        threads=threads,
        url_scheme="https" if https else "http",
        max_request_body_size=max_bytes,
        outbuf_high_watermark=1 << 30,  # nor does a slow reader: its response waits in a file
        connection_limit=400,  # each may also hold a file, and a process often gets only 1,024
        asyncore_use_poll=True,
        channel_timeout=30,
        cleanup_interval=5,
        recv_bytes=1 << 16,
    )
    assert isinstance(server, BaseWSGIServer)
    server.channel_class = StampingChannel
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # a gallery fills the queue
    return server


def warm_up() -> None:
    gc.freeze()  # or every few pages would wait for a walk over all that is imported
    gc.set_threshold(50_000)  # a page makes many small objects, and no cycles
