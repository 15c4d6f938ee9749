"""Format 1 to 2: a failure's kind and an answer's group were packed into strings."""

import re
import sqlite3
from typing import Any

from msgspec import Raw, convert, msgpack

from autograder.model.answer_groups import GroupedBy, GroupKey, mistake_title
from autograder.model.records import Failure, FailureKind


def migrate(book: sqlite3.Connection) -> None:
    for table, column, change in (
        ("runs", "summary", _summary),
        ("answers", "answer", _answer),
        ("run_details", "questions", _questions),
    ):
        book.create_function(f"typed_{column}", 1, change)
        book.execute(f"UPDATE {table} SET {column} = typed_{column}({column})")


def _summary(encoded: bytes) -> bytes:
    summary = msgpack.decode(encoded, type=dict[str, Raw])
    groups = msgpack.decode(summary["encoded_groups"])
    typed = {question: _group(key) for question, key in groups.items()}
    return msgpack.encode({**summary, "encoded_groups": typed})


def _answer(encoded: bytes) -> bytes:
    score, group, *rest = msgpack.decode(encoded)
    return msgpack.encode([score, _group(group), *rest])


def _questions(encoded: bytes) -> bytes:
    results = msgpack.decode(encoded)
    for result in results.values():
        for check in result.get("checks", ()):
            if check.get("failure"):
                check["failure"] = _failure(check["failure"])
    return msgpack.encode(results)


def _group(key: str) -> GroupKey:
    by, _, subject = key.partition(":")
    if by != GroupedBy.MISTAKE:
        return GroupKey(GroupedBy(by), subject)
    mistake, variant, *_ = *re.split(r"~([0-9a-f]+)$", subject), ""
    title = mistake_title(_failure({"message": "", "mistake": mistake}))
    return GroupKey(GroupedBy.MISTAKE, mistake, variant, title)


def _failure(stored: dict[str, Any]) -> Failure:
    mistake = stored.get("mistake", "")
    typed: dict[str, Any] = {"kind": FailureKind.of(mistake)}
    if mistake.startswith("raised:"):
        typed = {"kind": FailureKind.RAISED, "exception": mistake.removeprefix("raised:")}
    elif mistake.startswith("calls_"):
        typed = {"kind": FailureKind.FORBIDDEN_CALL, "called": mistake.removeprefix("calls_")}
    return convert(stored | typed, Failure)
