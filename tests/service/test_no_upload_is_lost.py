"""Receipts stay true through `kill -9` and a full disk. Run as a program, this is the victim."""

import os
import random
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from autograder.gradebook import accounts
from autograder.gradebook.database import open_gradebook
from autograder.model.upload import NotStored
from autograder.service.served_course import ServedCourse
from tests import tiny
from tests.service.inbox import enrol, outcomes, result, totals, until, work

pytestmark = tiny.needs_landlock
VICTIM = [sys.executable, "-m", "tests.service.test_no_upload_is_lost"]
PASSED = {"double": ["passed"]}


def make_course(folder):
    return tiny.make_course(folder / "course", cell_seconds=20, call_seconds=10)


def test_kills_lose_no_upload_that_had_a_receipt(tmp_path):
    root, out, chance = make_course(tmp_path), tmp_path / "out", random.Random(1)
    people, receipts = enrol(out, "ann", "bob"), {}
    for _ in range(3):
        command = [*VICTIM, "upload_on_and_on", tmp_path]
        with subprocess.Popen(command, cwd=tiny.REPOSITORY, stdout=subprocess.PIPE) as victim:
            lines = [victim.stdout.readline() for _ in range(chance.randint(2, 4))]
            time.sleep(chance.uniform(0, 0.2))
            for process in [victim, *psutil.Process(victim.pid).children()]:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            receipts |= dict(line.decode().split() for line in [*lines, *victim.stdout])
    assert len(receipts) >= 6
    with ServedCourse(root, out, jobs=1) as course:
        # The queue alone may be killed too.
        psutil.Process(course._queue._process.pid).kill()
        for receipt, mark in receipts.items():
            upload = course.upload(receipt)
            assert course.files(upload) == work(*tiny.RIGHT, f"# {mark}")
            assert outcomes(result(course, upload)) == PASSED
        totals(out, {"ann": "4", "bob": "4"})
        stored = [each for who in people for each in course.attempts(who, "tiny")]
    with open_gradebook(out) as book:
        assert book.execute("SELECT count(*) FROM submissions").fetchone() == (len(stored),)


def upload_on_and_on(folder):
    with open_gradebook(folder / "out") as book:
        people = accounts.everyone(book)
    with ServedCourse(folder / "course", folder / "out", jobs=1) as course:
        for who in people * 10:
            mark = os.urandom(4).hex()
            upload = course.receive(who, "tiny", work(*tiny.RIGHT, f"# {mark}"))
            os.write(1, f"{upload.id} {mark}\n".encode())
            time.sleep(0.2)


def test_a_full_disk_refuses_uploads_and_loses_none(tmp_path):
    unshare = ["unshare", "--mount", *["--map-root-user"] * bool(os.getuid())]
    if subprocess.run([*unshare, "true"], check=False).returncode:
        pytest.skip("this user cannot mount a small disk")
    subprocess.run(
        [*unshare, *VICTIM, "meet_a_full_disk", tmp_path], cwd=tiny.REPOSITORY, check=True
    )


def meet_a_full_disk(folder):
    root, disk = make_course(folder), folder / "disk"
    disk.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=12m", "tmpfs", disk], check=True)
    ann, bob = enrol(out := disk / "out", "ann", "bob")
    with ServedCourse(root, out, jobs=1) as course, open_gradebook(out) as book:
        book.execute("BEGIN IMMEDIATE")  # so that the disk fills before this upload is moved
        before = course.receive(ann, "tiny", work(*tiny.RIGHT))
        with suppress(OSError):
            (disk / "ballast").write_bytes(bytes(12 << 20))
        book.rollback()
        until(lambda: any("full" in each for each in course.problems()))
        with pytest.raises(NotStored, match="not your fault"):
            course.receive(bob, "tiny", work(*tiny.RIGHT))
        assert course.attempts(bob, "tiny") == []
        assert course.upload(before.id).run is None
        (disk / "ballast").unlink()
        after = course.receive(bob, "tiny", work(*tiny.RIGHT))
        assert outcomes(result(course, before)) == outcomes(result(course, after)) == PASSED
        totals(out, {"ann": "4", "bob": "4"})
        until(lambda: not course.problems())


if __name__ == "__main__":
    globals()[sys.argv[1]](Path(sys.argv[2]))
