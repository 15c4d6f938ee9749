import socket
import threading
import time
from contextlib import closing
from datetime import UTC, datetime

from flask import Flask
from waitress import wasyncore

from autograder.web.arrival import arrived
from autograder.web.server import bound, http_server
from tests.service.inbox import until


def test_a_request_arrives_with_its_last_byte_however_long_it_waits_for_a_thread():
    app, times, busy, go_on = Flask(__name__), [], threading.Event(), threading.Event()

    @app.post("/")
    def note():
        busy.set()
        go_on.wait(60)
        times.append(arrived())
        return ""

    def pump(condition):
        until(lambda: wasyncore.loop(0.01, map=server._map, count=1) or condition())

    start = b"POST / HTTP/1.1\r\nHost: localhost\r\nContent-Length: 2\r\n\r\nx"
    with bound(0) as listener, closing(http_server(app, listener, 1, 100)) as server:
        first, second = (socket.create_connection(listener.getsockname()) for _ in range(2))
        with first, second:
            second.sendall(start)
            first.sendall(start + b"x")
            pump(busy.is_set)
            before = datetime.now(UTC)
            second.sendall(b"x")
            pump(lambda: server.task_dispatcher.queue)
            after = datetime.now(UTC)
            time.sleep(0.01)
            go_on.set()
            pump(lambda: len(times) == 2)
        server.task_dispatcher.shutdown()
    assert before <= times[1] <= after
