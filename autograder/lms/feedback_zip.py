"""The zip of feedback files that an LMS takes back."""

import zipfile
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from autograder.gradebook import assignments, marks
from autograder.gradebook.database import Gradebook
from autograder.lms.group_work import group_key, is_group_work
from autograder.lms.registry import IMPORTERS
from autograder.model.files import drafted
from autograder.model.students import Student
from autograder.reports import student_report as report
from autograder.reports.publish import feedback_pages, publish, run_of
from autograder.scoring.standing import Standing


class FeedbackZip(NamedTuple):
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
) -> FeedbackZip:
    """Write the zip for those of the class, `standings`, whose grades were sent."""
    entries = recipients(lms, standings, sent)
    served = {member.entry.student.id for members in entries.values() for member in members}
    if not entries:
        path.unlink(missing_ok=True)  # an earlier export's would no longer agree with the grades
        return FeedbackZip(0, list(sent))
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
            archive.writestr(entry, IMPORTERS[lms].feedback_file(entry, page, first))
    return FeedbackZip(len(entries), [each for each in sent if each.entry.student.id not in served])


def recipients(
    lms: str, standings: Sequence[Standing], sent: Sequence[Standing]
) -> dict[str, list[Standing]]:
    """Who will see each entry. All of a group see its file, so it must be true for each of them."""
    teams = defaultdict(list)
    for standing in standings:
        teams[group_key(standing.entry.student.group)].append(standing)
    sent_ids = {standing.entry.student.id for standing in sent}
    entry_name = IMPORTERS[lms].feedback_namer(standings)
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
    return msgspec.msgpack.encode((told, standing.decided), order="sorted")


def _group_page(book: Gradebook, name: str, member: Standing) -> bytes:
    assignment = assignments.load(book, name)
    entry = replace(member.entry, student=Student(member.entry.student.group))
    group = replace(member, entry=entry, slip_days_left=None)  # each member has their own
    said = report.said_to(assignment, member, marks.rubrics(book, assignment))
    return report.page(assignment, group, run_of(book, assignment, member), said)
