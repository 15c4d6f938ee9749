"""The zip of feedback files that Canvas and Moodle take back."""

import io
import re
import zipfile
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from autograder.gradebook import assignments, marks, runs
from autograder.gradebook.database import Gradebook
from autograder.lms import download_names
from autograder.lms.group_work import group_key, is_group_work
from autograder.model.files import drafted
from autograder.model.points import number
from autograder.model.students import Student
from autograder.reports import student_report as report
from autograder.reports.publish import feedback_pages, publish
from autograder.scoring.standing import Standing

TAKEN_BY = ("canvas", "moodle")
RENAME = b"<!-- Your feedback. Rename this file to feedback.html, and open it in a browser. -->\n"


class Written(NamedTuple):
    files: int
    without: list[Standing]  # their grade was sent, but no file for them can be


def write(
    book: Gradebook,
    out: Path,
    name: str,
    lms: str,
    standings: Sequence[Standing],
    sent: Sequence[Standing],
    path: Path,
) -> Written:
    """Write the zip for those of the class, `standings`, whose grades were sent."""
    entries = recipients(lms, standings, sent)
    served = {member.entry.student.id for members in entries.values() for member in members}
    if not entries:
        path.unlink(missing_ok=True)  # an earlier export's would no longer agree with the grades
        return Written(0, list(sent))
    pages = feedback_pages(book, out, name)
    # A page that exists is current, so this is needed only after an interrupted command.
    if not all(pages[student].exists() for student in served):
        publish(book, out, name)
    # Stored: a page is mostly pictures, which do not pack.
    with (
        drafted(path, private=True) as draft,
        zipfile.ZipFile(draft, "w", zipfile.ZIP_STORED) as archive,
    ):
        for entry, (first, *others) in entries.items():
            if others:
                page = _group_page(book, name, first)
            else:
                page = pages[first.entry.student.id].read_bytes()
            archive.writestr(entry, _like_upload(entry, page, first) if lms == "canvas" else page)
    return Written(len(entries), [each for each in sent if each.entry.student.id not in served])


def recipients(
    lms: str, standings: Sequence[Standing], sent: Sequence[Standing]
) -> dict[str, list[Standing]]:
    """Who will see each entry. All of a group see its file, so it must be true for each of them."""
    teams = defaultdict(list)
    for standing in standings:
        teams[group_key(standing.entry.student.group)].append(standing)
    sent_ids = {standing.entry.student.id for standing in sent}
    entry_name = _canvas_name if lms == "canvas" else _moodle_namer(standings)
    sharing: dict[str, dict[str, Standing]] = defaultdict(dict)
    for standing in standings:
        if name := entry_name(standing):
            team = teams[group_key(standing.entry.student.group)]
            members = team if is_group_work(standing.entry) else []
            sharing[name] |= {member.entry.student.id: member for member in (standing, *members)}
    return {
        name: list(members.values())
        for name, members in sharing.items()
        if members.keys() <= sent_ids and len(set(map(_told, members.values()))) == 1
    }


def _told(standing: Standing) -> bytes:
    """All that makes one student's report differ from another's, but for the name."""
    given = {q: (m.score, m.items, m.comment) for q, m in standing.marks.items()}
    said = {question: mark for question, mark in given.items() if mark != (None, None, "")}
    told = (standing.run, standing.scores, standing.total, standing.penalty, standing.remarks, said)
    return msgspec.msgpack.encode(told, order="sorted")


def _group_page(book: Gradebook, name: str, member: Standing) -> bytes:
    assert member.run is not None
    assignment = assignments.load(book, name)
    group = replace(
        member, entry=replace(member.entry, student=Student(member.entry.student.group))
    )
    said = report.said_to(member, marks.rubrics(book, assignment))
    return report.page(assignment, group, runs.load(book, member.run), said)


def _canvas_name(standing: Standing) -> str:
    """It must repeat the ids that only the download gave."""
    submission = standing.entry.submission
    named = download_names.parse(submission.lms_name) if submission else None
    return submission.lms_name if submission and named and named.order else ""


def _moodle_namer(standings: Sequence[Standing]) -> Callable[[Standing], str]:
    """In group work, Moodle reads every number in the zip as a group's."""
    entries = [standing.entry for standing in standings]
    downloaded = [e for e in entries if e.submission and e.submission.lms == "moodle"]
    if downloaded:
        by_group = any(map(is_group_work, downloaded))
    else:
        by_group = any(entry.student.group for entry in entries)

    def entry_name(standing: Standing) -> str:
        whose, submission = standing.entry.student, standing.entry.submission
        if by_group:
            if not (submission and submission.owner and is_group_work(standing.entry)):
                return ""
            whose = submission.owner
        id_ = whose.ids.get("moodle", "")
        # Moodle splits on underscores, and skips names that start with a dot or a tilde.
        name = re.sub(r"[^\w ,'-]|_", " ", whose.name)[:100].strip() or "Participant"
        return f"{name}_{id_}_assignsubmission_file/feedback.html" if id_.isdigit() else ""

    return entry_name


def _like_upload(name: str, page: bytes, standing: Standing) -> bytes:
    """Canvas gives feedback the name of the student's upload, so it must be that kind of file."""
    if name.lower().endswith(".zip"):
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w") as archive:
            archive.writestr("feedback.html", page)
        return packed.getvalue()
    if ".ipynb" not in name.lower():
        return RENAME + page
    score = f"{number(standing.total)} of {number(standing.possible)} points"
    heading = f"# Feedback: {score}\n\nThis file is your report. Your own notebook is unchanged."
    shown = {"text/html": page.decode(), "text/plain": score}
    report: dict[str, object] = {
        "cell_type": "code",
        "execution_count": None,
        "metadata": {},
        "source": "# Running this cell would clear the report below.",
        "outputs": [{"output_type": "display_data", "data": shown, "metadata": {}}],
    }
    return msgspec.json.encode(
        {
            "nbformat": 4,
            "nbformat_minor": 4,
            # Should it ever be handed in, it is refused rather than given 0.
            "metadata": {"otter": {"assignment_name": "feedback report"}},
            "cells": [{"cell_type": "markdown", "metadata": {}, "source": heading}, report],
        }
    )
