"""Comparisons that a page asks for. Each has a process of its own, so no request waits for it."""

import subprocess
import sys
import threading
from pathlib import Path

from filelock import Timeout

from autograder.service.similarity.listing import lock


class Comparer:
    def __init__(self, out: Path) -> None:
        self.out = out
        self.failures: dict[str, str] = {}  # why each assignment's last comparison failed
        self._threads: dict[str, threading.Thread] = {}
        self._starting = threading.Lock()

    def start(self, name: str) -> threading.Thread:
        """Gives the thread that ends with the comparison. One that is under way is not repeated."""
        with self._starting:
            if not self._has_own(name):
                self.failures.pop(name, None)
                self._threads[name] = threading.Thread(target=self._run, args=[name], daemon=True)
                self._threads[name].start()
            return self._threads[name]

    def is_busy(self, name: str) -> bool:
        """Whether the class is being compared, from a page or from the command line."""
        if self._has_own(name):
            return True
        try:
            with lock(self.out, name).acquire(blocking=False):
                return False
        except Timeout:
            return True

    def _has_own(self, name: str) -> bool:
        return name in self._threads and self._threads[name].is_alive()

    def _run(self, name: str) -> None:
        command = [sys.executable, "-P", "-m", "autograder", "similarity", f"--out={self.out}"]
        try:
            done = subprocess.run(
                [*command, "--", name], capture_output=True, text=True, errors="replace"
            )
        except OSError as error:
            self.failures[name] = str(error)
            return
        if done.returncode:
            last_line = done.stderr.strip().rpartition("\n")[2].removeprefix("Error: ")
            self.failures[name] = last_line or "It was stopped."
