"""Before Linux 6.12, Landlock cannot keep signals inside the sandbox, so a kernel may send none.

`multiprocessing` needs them, so `os.kill` asks the parent, which checks whom they are for.
"""

import os
import select
import socket
import struct
from contextlib import suppress

REQUEST = struct.Struct("ii")


class SignalRelay:
    def __init__(self) -> None:
        self._requests, self._asking = os.pipe()
        os.set_blocking(self._requests, False)

    def stand_in_for_kill(self) -> None:
        os.close(self._requests)
        os.kill = self.kill

    def kill(self, pid: int, signal: int, /) -> None:
        os.write(self._asking, REQUEST.pack(pid, signal))

    def pass_on_until_readable(self, connection: socket.socket, group: int) -> None:
        watched = select.poll()  # `select` takes no descriptor above 1,023
        for descriptor in (connection.fileno(), self._requests):
            watched.register(descriptor, select.POLLIN)
        while connection.fileno() not in dict(watched.poll()):
            self._pass_on(group)

    def forget(self) -> None:
        """What a kernel asked as it ended must not reach the next."""
        with suppress(BlockingIOError):
            while os.read(self._requests, 65536):
                pass

    def _pass_on(self, group: int) -> None:
        asked = os.read(self._requests, 65536)
        for pid, signal in REQUEST.iter_unpack(asked[: len(asked) // REQUEST.size * REQUEST.size]):
            with suppress(OSError):
                if pid > 0 and os.getpgid(pid) == group:
                    os.kill(pid, signal)
