"""Typed messages over a Unix socket, each with its length in front."""

import select
import socket
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

from msgspec import Raw, msgpack

HEADER_BYTES = 4
ANY_SIZE = 2**32
PIECE = 256 * 1024

_decoder = cache(msgpack.Decoder)


class Channel:
    """Raises EOFError once the other end is gone."""

    def __init__(
        self,
        connection: socket.socket,
        wait: Callable[[socket.socket, int], None] | None = None,
        max_bytes: int = ANY_SIZE,
    ) -> None:
        """With `wait`, the other end is not trusted: it is called wherever we would block."""
        self.connection = connection
        self.descriptors: list[int] = []  # those that came with the last message
        self._wait = wait
        self._max_bytes = max_bytes
        connection.setblocking(wait is None)

    def send(self, message: object, descriptors: Sequence[int] = ()) -> None:
        body = memoryview(message if isinstance(message, Raw) else msgpack.encode(message))
        self._write(memoryview(len(body).to_bytes(HEADER_BYTES) + body[:PIECE]), descriptors)
        self._write(body[PIECE:], ())  # which may be an assignment's data, and slow to copy

    def _write(self, unsent: memoryview, descriptors: Sequence[int]) -> None:
        while unsent:
            try:
                if descriptors:
                    sent = socket.send_fds(self.connection, [unsent], descriptors)
                else:
                    sent = self.connection.send(unsent)
            except BlockingIOError:
                assert self._wait
                self._wait(self.connection, select.POLLOUT)
            except ConnectionError as error:
                raise EOFError from error
            else:
                unsent, descriptors = unsent[sent:], ()

    def receive(self, kind: Any) -> Any:
        self.descriptors = []
        try:
            if self._wait:
                self._wait(self.connection, select.POLLIN)
                start = b""
            else:  # descriptors come with a message's first byte
                start, self.descriptors, _, _ = socket.recv_fds(self.connection, HEADER_BYTES, 2)
            length = int.from_bytes(start + self._read(HEADER_BYTES - len(start)))
            if length > self._max_bytes:
                raise EOFError
            body = self._read(length)
        except ConnectionError as error:
            raise EOFError from error
        return _decoder(kind).decode(body)

    def close(self) -> None:
        self.connection.close()

    def _read(self, length: int) -> bytearray:
        received = bytearray()
        while len(received) < length:
            try:
                chunk = self.connection.recv(min(length - len(received), PIECE))
            except BlockingIOError:
                assert self._wait
                self._wait(self.connection, select.POLLIN)
                continue
            if not chunk:
                raise EOFError
            received += chunk
        return received
