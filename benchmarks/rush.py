"""A deadline: a synthetic class uploads to the real `autograder serve`, over HTTP.

    python benchmarks/rush.py                          # 1,000 students, `lab`, five minutes
    python benchmarks/rush.py --kills 3 --full-disk    # and what that loses

With --full-disk the output folder is a tmpfs, in a mount namespace of the benchmark's own.
"""

import argparse
import csv
import http.client
import json
import os
import random
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from hashlib import sha256
from pathlib import Path
from statistics import median

import psutil
from common import COURSE, MB, make_class, prepare

from autograder.authoring.synthetic import solved
from autograder.formats.native.course import load_native
from autograder.gradebook import runs, spool, uploads
from autograder.gradebook.database import open_gradebook
from autograder.notebooks.writer import to_file

IN_NAMESPACE = "RUSH_IN_NAMESPACE"
IDLE_TRIES = 5
FULL_SECONDS = 10
PAGES = {
    "student": ("/course/", "/course/{name}/"),
    "staff": ("/", "/a/{name}/students"),
}
DOWN = (OSError, http.client.HTTPException)


class Server:
    def __init__(self, out: Path) -> None:
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.out = out

    def start(self) -> None:
        serve = command("serve", "--port", self.port, "--out", self.out)
        self.process = subprocess.Popen(serve, cwd=COURSE, stdout=subprocess.PIPE)
        if not self.process.stdout.readline():
            sys.exit("The server did not start.")

    def family(self) -> list[psutil.Process]:
        with suppress(psutil.Error):
            first = psutil.Process(self.process.pid)
            return [first, *first.children(recursive=True)]
        return []

    def kill(self) -> None:
        """The server and its queue, both with no chance to tidy up."""
        for process in [*psutil.Process(self.process.pid).children(), self.process]:
            with suppress(psutil.Error):
                process.kill()
        self.process.wait()

    def memory_mb(self) -> float:
        total = 0
        for process in self.family():
            with suppress(psutil.Error):
                total += process.memory_full_info().pss
        return total / MB

    def wait_until_quiet(self) -> None:
        def used() -> float:
            total = 0.0
            for process in self.family():
                with suppress(psutil.Error):
                    total += sum(process.cpu_times()[:4])
            return total

        before = -1.0
        while abs((now := used()) - before) > 0.08:
            before = now
            time.sleep(1)

    def ask(self, path, headers, body=None):
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)) as link:
            link.request("POST" if body else "GET", path, body, headers)
            answer = link.getresponse()
            return answer.status, answer.read(), answer.headers

    def upload(self, key: str, name: str, content: bytes):
        mark = sha256(content).hexdigest()[:32]
        part = f'Content-Disposition: form-data; name="file"; filename="{name}.ipynb"'
        body = f"--{mark}\r\n{part}\r\n\r\n".encode() + content + f"\r\n--{mark}--\r\n".encode()
        kind = {"Content-Type": f"multipart/form-data; boundary={mark}"}
        status, answer, _ = self.ask(
            f"/api/assignments/{name}/submissions", bearer(key) | kind, body
        )
        return status, json.loads(answer)["id"] if status < 300 else None

    def is_checked(self, key: str, receipt: str) -> bool:
        status, answer, _ = self.ask(f"/api/submissions/{receipt}", bearer(key))
        return status == 200 and json.loads(answer)["state"] == "checked"

    def sign_in(self, key: str) -> dict[str, str]:
        cookies = self.ask(f"/sign-in?token={key}", {})[2].get_all("Set-Cookie")
        return {"Cookie": "; ".join(cookie.partition(";")[0] for cookie in cookies)}


class Rush:
    def __init__(self, server: Server, options, keys: list[str], staff: str) -> None:
        self.server, self.options, self.keys, self.name = server, options, keys, options.assignment
        self.cookies = {"student": server.sign_in(keys[0]), "staff": server.sign_in(staff)}
        self.receipts: dict[str, bytes] = {}
        self.seconds = defaultdict(list)
        self.answers = Counter()
        self.unanswered = Counter()  # by content: these may or may not have been stored
        self.memory: list[float] = []
        self.over = threading.Event()

    def run(self) -> None:
        options, chance = self.options, random.Random(0)
        notebooks = make_class(self.name, len(self.keys), 0)
        times = sorted(chance.uniform(0, options.seconds) for _ in self.keys)
        self.began = time.monotonic()
        watchers = [threading.Thread(target=f, daemon=True) for f in (self.browse, self.weigh)]
        for watcher in watchers:
            watcher.start()
        with ThreadPoolExecutor(300) as threads:
            tasks = [threads.submit(self.misbehave)]
            for number, (at, key) in enumerate(zip(times, self.keys, strict=True)):
                content = to_file(notebooks[number])
                self.sleep_until(at)
                tasks.append(threads.submit(self.hand_in, key, content, number % 20 == 0))
            for task in tasks:
                task.result()
        self.sleep_until(options.seconds)
        for what, is_left in (("public checks", self.unchecked), ("grading", self.ungraded)):
            while is_left() and time.monotonic() < self.began + options.seconds + options.patience:
                time.sleep(1)
            after = time.monotonic() - self.began - options.seconds
            print(f"{what}: {is_left()} left {after:.0f} s after the deadline")
        self.over.set()
        for watcher in watchers:
            watcher.join()

    def sleep_until(self, at: float) -> None:
        time.sleep(max(0, self.began + at - time.monotonic()))

    def hand_in(self, key: str, content: bytes, follows: bool) -> None:
        """Tries until there is a receipt. One student in twenty then waits for the result."""
        receipt = None
        while not receipt:
            began = time.monotonic()
            if began > self.began + self.options.seconds + self.options.patience:
                return
            try:
                status, receipt = self.server.upload(key, self.name, content)
            except DOWN as error:
                status = "no answer"
                self.unanswered[content] += not isinstance(error, ConnectionRefusedError)
            self.answers[status] += 1
            if not receipt:
                time.sleep(2)
        self.seconds["receipts"].append(time.monotonic() - began)
        self.receipts[receipt] = content
        while follows and time.monotonic() < began + self.options.patience:
            with suppress(*DOWN):
                if self.server.is_checked(key, receipt):
                    self.seconds["results"].append(time.monotonic() - began)
                    return
            time.sleep(1)

    def misbehave(self) -> None:
        events = [self.restart] * self.options.kills + [self.fill_disk] * self.options.full_disk
        for number, event in enumerate(events, 1):
            self.sleep_until(self.options.seconds * number / (len(events) + 1))
            event()

    def restart(self) -> None:
        began = time.monotonic()
        self.server.kill()
        self.server.start()
        print(f"killed at {began - self.began:.0f} s, back in {time.monotonic() - began:.1f} s")

    def fill_disk(self) -> None:
        ballast = self.server.out.parent / "ballast"
        until = time.monotonic() + FULL_SECONDS
        print(f"disk full at {time.monotonic() - self.began:.0f} s, for {FULL_SECONDS} s")
        with ballast.open("wb", buffering=0) as file:
            while time.monotonic() < until:
                try:
                    file.write(bytes(MB))
                except OSError:
                    time.sleep(0.05)
        ballast.unlink()

    def browse(self) -> None:
        while not self.over.is_set():
            for role, paths in PAGES.items():
                for path in (each.format(name=self.name) for each in paths):
                    began = time.monotonic()
                    with suppress(*DOWN):
                        status = self.server.ask(path, self.cookies[role])[0]
                        self.seconds[f"{role} {path} ({status})"].append(time.monotonic() - began)
                    self.over.wait(0.5)

    def weigh(self) -> None:
        while not self.over.wait(2):
            self.memory.append(self.server.memory_mb())

    def unchecked(self) -> int:
        with open_gradebook(self.server.out) as book:
            return spool.count(self.server.out) + len(uploads.unfinished(book))

    def ungraded(self) -> int:
        with open_gradebook(self.server.out) as book:
            return len(runs.pending(book, self.name))

    def report(self, idle: set[str]) -> bool:
        """Says whether every receipt was true."""
        print("answers to uploads:", dict(self.answers))
        for what, seconds in sorted(self.seconds.items()):
            at = [sorted(seconds)[int(share * (len(seconds) - 1))] for share in (0.5, 0.95, 1)]
            print(
                "{}: median {:.3f} s, 95% {:.3f} s, most {:.3f} s, of".format(what, *at),
                len(seconds),
            )
        step = max(1, len(self.memory) // 12)
        peaks = (max(self.memory[at : at + step]) for at in range(0, len(self.memory), step))
        print(f"memory (PSS, MB), the peak of each {2 * step} s:", *map(round, peaks))
        with open_gradebook(self.server.out) as book:
            whole = book.execute("PRAGMA integrity_check").fetchone()[0]
            ids = {each for (each,) in book.execute("SELECT id FROM uploads")} - idle
            stored = {
                i: next(iter(uploads.files(book, uploads.get(book, i)).values())) for i in ids
            }
        lost = sum(stored.get(receipt) != content for receipt, content in self.receipts.items())
        extra = Counter(stored[each] for each in stored.keys() - self.receipts.keys())
        phantom = (extra - self.unanswered).total()
        print(f"{len(self.receipts)} receipts, {lost} lost, {phantom} phantom; gradebook {whole}")
        print(f"{extra.total() - phantom} were stored, but a kill came before their receipt")
        return not (lost or phantom) and whole == "ok"


def command(*arguments: object) -> list[str]:
    return [sys.executable, "-m", "autograder", *map(str, arguments)]


def bearer(key: str) -> dict[str, str]:
    return {"Authorization": f"Bearer {key}"}


def make_keys(folder: Path, out: Path, count: int) -> tuple[list[str], str]:
    """The students', and an instructor's."""
    rows = (f"s{n:04},Synthetic {n},s{n:04}@example.edu\n" for n in range(count))
    roster, links = folder / "roster.csv", folder / "links.csv"
    roster.write_text("".join(["id,name,email\n", *rows]), "utf-8")
    make = command("links", "--roster", roster, "--to", links, "--out", out)
    subprocess.run(make, cwd=COURSE, check=True, stdout=subprocess.DEVNULL)
    with links.open(encoding="utf-8-sig", newline="") as sheet:
        people = list(csv.DictReader(sheet))
    students = [each["key"] for each in people if each["role"] == "student"]
    return students, next(each["key"] for each in people if each["role"] == "instructor")


def time_idle(server: Server, keys: list[str], name: str) -> set[str]:
    content, seconds, receipts = to_file(solved(load_native(COURSE, name))), [], set()
    for key in keys:
        server.wait_until_quiet()
        began = time.monotonic()
        status, receipt = server.upload(key, name, content)
        assert receipt, status
        while not server.is_checked(key, receipt):
            time.sleep(0.02)
        seconds.append(time.monotonic() - began)
        receipts.add(receipt)
    each = ", ".join(f"{one:.2f}" for one in seconds)
    print(f"idle, {name}: a result in {median(seconds):.2f} s ({each})")
    return receipts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--assignment", default="lab")
    parser.add_argument("--students", type=int, default=1000)
    parser.add_argument("--seconds", type=float, default=300)
    parser.add_argument("--idle", type=int, default=IDLE_TRIES, help="uploads to time when idle")
    parser.add_argument("--kills", type=int, default=0)
    parser.add_argument("--full-disk", action="store_true")
    parser.add_argument("--disk-mb", type=int, default=1024, help="the size of the tmpfs")
    parser.add_argument("--patience", type=float, default=1800, help="seconds past the deadline")
    options = parser.parse_args()
    if options.full_disk and IN_NAMESPACE not in os.environ:
        unshare = ["unshare", "--mount", *["--map-root-user"] * bool(os.getuid())]
        os.execvpe("unshare", [*unshare, *sys.orig_argv], os.environ | {IN_NAMESPACE: "1"})
    sys.stdout.reconfigure(line_buffering=True)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    prepare()
    folder = Path(tempfile.mkdtemp(prefix="rush-"))
    (disk := folder / "disk").mkdir()
    if options.full_disk:
        size = f"size={options.disk_mb}m"
        subprocess.run(["mount", "-t", "tmpfs", "-o", size, "tmpfs", disk], check=True)
    server = Server(disk / "out")
    keys, staff = make_keys(folder, server.out, options.students + options.idle)
    server.start()
    try:
        idle = set()
        for name in ("linear_systems", "lab") if options.idle else ():
            idle |= time_idle(server, keys[options.students :], name)
        rush = Rush(server, options, keys[: options.students], staff)
        rush.run()
        is_true = rush.report(idle)
    finally:
        server.process.terminate()
        server.process.wait()
        if options.full_disk:
            subprocess.run(["umount", "--lazy", disk], check=True)
        shutil.rmtree(folder)
    sys.exit(not is_true)


if __name__ == "__main__":
    main()
