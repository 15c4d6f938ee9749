"""Holds a kernel to its limits, from outside, while the grader waits for it."""

import os
import select
import socket
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import psutil

from autograder.model.limits import MB, Limits
from autograder.probe.link import Stopped

LOOK_EVERY = 0.05  # seconds
TOO_QUICK_TO_FILL_A_DISK = 0.001
WALL_FACTOR = 2
LONGEST_SLEEP_SEEN = 0.25  # a longer gap between looks is the busy host's doing
SMALLEST_FILE = 4096  # so that endless empty files fill the allowance too
WARM_PARENT_MB = 400  # what a kernel holds before any cell runs


class Watch:
    """All of a kernel's processes stay in its process group: the sandbox sees to that."""

    def __init__(self, group: int, folder: Path, output: int, limits: Limits) -> None:
        self._group = group
        self._folder = folder
        self._output: int | None = output
        self._limits = limits
        self._printed = bytearray()
        self.tasks = 1  # processes and threads, at the last look
        self.start(limits.cell_seconds)

    def start(self, seconds: float) -> None:
        self._allowed = seconds
        self._began = time.monotonic()
        self._next_look = self._began + LOOK_EVERY
        self._cpu_before: float | None = None
        self._last_look = self._began, 0.0  # when, and the CPU time used by then
        self._queued = 0.0

    @property
    def elapsed(self) -> float:
        """Time since `start`, less what was spent waiting for a busy host's CPU."""
        return time.monotonic() - self._began - self._queued

    def wait(self, connection: socket.socket, event: int) -> None:
        while True:
            if time.monotonic() >= self._next_look:
                self._check_time(self.check_size())
                self._next_look = time.monotonic() + LOOK_EVERY
            poll = select.poll()
            poll.register(connection, event)
            if self._output is not None:
                poll.register(self._output, select.POLLIN)
            ready = dict(poll.poll(LOOK_EVERY * 1000))
            if self._output in ready:
                self._drain(self._output)
            if connection.fileno() in ready:
                return

    def take_printed(self) -> str:
        """What was written straight to the standard descriptors, as by C code or a child."""
        printed, self._printed = self._printed, bytearray()
        return printed.decode(errors="replace")

    def check_size(self) -> list[psutil.Process]:
        limits, members = self._limits, self._members()
        tasks = resident = 0
        for member in members:
            with suppress(psutil.Error):
                tasks += member.num_threads()
                resident += member.memory_info().rss
        self.tasks = tasks
        if tasks > limits.processes:
            raise Stopped("limit", f"started more than {limits.processes} processes or threads")
        memory = (limits.memory_mb + WARM_PARENT_MB) * MB
        # Forks share most pages. Counting each page once is slow, so it comes second.
        if resident > memory and sum(map(_own_memory, members)) > memory:
            raise out_of_memory(limits)
        self.check_disk(members)
        return members

    def check_disk(self, members: Sequence[psutil.Process] = ()) -> None:
        if not self._fits_on_disk(members):
            raise Stopped("limit", f"wrote more than {self._limits.disk_mb} MB of files")

    def listing(self) -> set[tuple[str, int, int]]:
        """Each path in the kernel's folder, with its size and when it was last changed."""
        found, folders = set(), [str(self._folder)]
        while folders:
            with suppress(OSError), os.scandir(folders.pop()) as entries:
                for entry in entries:
                    status = entry.stat(follow_symlinks=False)
                    found.add((entry.path, status.st_size, status.st_mtime_ns))
                    if entry.is_dir(follow_symlinks=False):
                        folders.append(entry.path)
        return found

    def check_after(self, *, left_running: bool) -> None:
        """A last look, so that the next cell or check is not blamed. Finding processes is slow."""
        if left_running:
            self.check_size()
        elif self.elapsed > TOO_QUICK_TO_FILL_A_DISK:
            self.check_disk()

    def _drain(self, output: int) -> None:
        chunk = os.read(output, 65536)
        if not chunk:
            self._output = None
        elif len(self._printed) <= self._limits.text_kb * 1024:
            self._printed += chunk

    def _members(self) -> list[psutil.Process]:
        members = []
        for pid in psutil.pids():
            with suppress(OSError, psutil.Error):
                if os.getpgid(pid) == self._group:
                    members.append(psutil.Process(pid))
        return members

    def _check_time(self, members: list[psutil.Process]) -> None:
        cpu = 0.0
        for member in members:
            with suppress(OSError, psutil.Error):
                cpu += sum(member.cpu_times()[:4])
        if self._cpu_before is None:
            self._cpu_before = cpu
        now, used = time.monotonic(), cpu - self._cpu_before
        passed, worked = now - self._last_look[0], max(used - self._last_look[1], 0)
        self._last_look = now, used
        # While any thread of any process is ready to run, time that it did not get was a wait.
        slept = 0 if any(map(_wants_a_cpu, members)) else LONGEST_SLEEP_SEEN
        self._queued += max(passed - max(worked, slept), 0)
        if used > self._allowed or self.elapsed > WALL_FACTOR * self._allowed:
            raise Stopped("timeout", f"did not finish within {self._allowed:g} seconds")

    def _fits_on_disk(self, members: Sequence[psutil.Process]) -> bool:
        left = self._limits.disk_mb * MB
        # A deleted file takes up room for as long as it is open.
        deleted = {}
        for member in members:
            with suppress(OSError), os.scandir(f"/proc/{member.pid}/fd") as descriptors:
                for descriptor in descriptors:
                    if (status := descriptor.stat()).st_nlink == 0:
                        deleted[status.st_ino] = status.st_blocks * 512
        left -= sum(deleted.values())
        folders = [str(self._folder)]
        while folders and left >= 0:
            try:
                with os.scandir(folders.pop()) as entries:
                    for entry in entries:
                        blocks = entry.stat(follow_symlinks=False).st_blocks
                        left -= max(blocks * 512, SMALLEST_FILE)
                        if entry.is_dir(follow_symlinks=False):
                            folders.append(entry.path)
            except (FileNotFoundError, NotADirectoryError):
                continue
            except OSError:
                return False  # too deep or locked: what cannot be measured is not allowed
        return left >= 0


def out_of_memory(limits: Limits) -> Stopped:
    return Stopped("limit", f"used more than {limits.memory_mb} MB of memory")


def _wants_a_cpu(process: psutil.Process) -> bool:
    with suppress(OSError):
        for task in Path(f"/proc/{process.pid}/task").iterdir():
            with suppress(OSError):
                if (task / "stat").read_bytes().rpartition(b") ")[2].startswith(b"R"):
                    return True
    return False


def _own_memory(process: psutil.Process) -> int:
    with suppress(psutil.NoSuchProcess):
        try:
            return int(process.memory_full_info().pss)
        except psutil.AccessDenied:
            return int(process.memory_info().rss)
    return 0
