"""Copies of the gradebook, made while the real commands are at work."""

import shutil
import signal
import sqlite3
import subprocess
from contextlib import closing
from urllib.request import HTTPCookieProcessor, ProxyHandler, build_opener

from autograder.gradebook.database import open_gradebook
from tests.classroom import MULTIPLIED, give, hand_in, make_run, quiz_book, set_quiz  # noqa: F401
from tests.tiny import autograder, command


def marks_in(path):
    with closing(sqlite3.connect(path)) as copy:
        assert copy.execute("PRAGMA integrity_check").fetchone() == ("ok",)
        return copy.execute("SELECT count(*) FROM marks").fetchone()[0]


def test_a_plain_copy_is_whole_during_review_and_after_its_terminal_closed(tmp_path):
    with open_gradebook(tmp_path, create=True) as book:
        set_quiz(book)
        hand_in(book, "a", make_run(MULTIPLIED))
    path, review = tmp_path / "gradebook.sqlite", command("review", "--out", ".", "--port", "0")
    with subprocess.Popen(review, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as server:
        try:
            browser = build_opener(ProxyHandler({}), HTTPCookieProcessor())
            browser.open(server.stdout.readline().split()[-1]).close()
            with open_gradebook(tmp_path) as book:
                give(book, "a", "solve", score=2)
            during = shutil.copy(path, tmp_path / "during")
        finally:
            server.send_signal(signal.SIGHUP)
    assert (marks_in(during), marks_in(shutil.copy(path, tmp_path / "after"))) == (1, 1)


def test_a_backup_during_a_write_holds_all_that_was_saved(book, tmp_path):
    hand_in(book, "a", make_run(MULTIPLIED))
    give(book, "a", "solve", score=2)
    with closing(sqlite3.connect(tmp_path / "gradebook.sqlite")) as writer:
        writer.execute("DELETE FROM marks")  # begun, and not committed
        assert autograder(tmp_path, "backup", "copy", "--out", ".").returncode == 0
    assert marks_in(tmp_path / "copy") == 1
