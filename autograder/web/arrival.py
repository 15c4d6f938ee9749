"""When a request came. In a rush that is earlier than when a thread is free for it."""

from datetime import UTC, datetime
from typing import Any

from flask import request
from waitress.channel import HTTPChannel
from waitress.parser import HTTPRequestParser
from waitress.task import WSGITask

ARRIVED = "autograder.arrived"


def arrived() -> datetime:
    """When the last byte of this request reached the server."""
    stamp: datetime | None = request.environ.get(ARRIVED)
    return stamp or datetime.now(UTC)


class _Parser(HTTPRequestParser):
    arrived: datetime | None = None

    def received(self, data: bytes) -> int:
        self.arrived = datetime.now(UTC)
        return super().received(data)


class _Task(WSGITask):
    def get_environment(self) -> Any:
        environment = super().get_environment()
        environment[ARRIVED] = getattr(self.request, "arrived", None)
        return environment


class StampingChannel(HTTPChannel):
    parser_class = _Parser
    task_class = _Task
