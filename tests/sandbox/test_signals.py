"""The stand-in for `os.kill` on kernels whose Landlock cannot scope signals."""

import socket
import subprocess
import sys
import threading

from autograder.sandbox.guest.signal_relay import SignalRelay

WAIT = [sys.executable, "-c", "input()"]


def test_only_signals_within_the_group_are_passed_on():
    relay = SignalRelay()
    ours, theirs = socket.socketpair()
    with (
        ours,
        theirs,
        subprocess.Popen(WAIT, stdin=subprocess.PIPE, process_group=0) as inside,
        subprocess.Popen(WAIT, stdin=subprocess.PIPE) as outside,
    ):
        parent = threading.Thread(target=relay.pass_on_until_readable, args=(ours, inside.pid))
        parent.start()
        relay.kill(outside.pid, 9)
        relay.kill(inside.pid, 9)
        assert inside.wait(10) == -9
        assert outside.poll() is None
        theirs.send(b"x")
        parent.join()
        outside.kill()
