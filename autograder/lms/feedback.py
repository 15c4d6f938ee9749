"""The zip of feedback files that Canvas and Moodle take back."""

import io
import re
import zipfile
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import msgspec

from autograder.lms import names
from autograder.scoring import Standing, number

RENAME = b"<!-- Your feedback. Rename this file to feedback.html, and open it in a browser. -->\n"


def plan(lms: str, standings: Sequence[Standing]) -> dict[str, Standing]:
    """Who gets which entry. Each name must repeat ids that only the LMS's download gave."""
    sharing = defaultdict(list)
    for standing in standings:
        if name := ENTRY_NAMES[lms](standing):
            sharing[name].append(standing)
    # Canvas shows a group's file to all members, so it must be true for each of them.
    return {
        name: group[0]
        for name, group in sharing.items()
        if all(member.total == group[0].total for member in group)
    }


def write_zip(
    path: Path, lms: str, entries: Mapping[str, Standing], pages: Mapping[str, Path]
) -> None:
    # Stored: a page is mostly pictures, which do not pack.
    with zipfile.ZipFile(path, "w", zipfile.ZIP_STORED) as archive:
        for name, standing in entries.items():
            page = pages[standing.entry.student.id].read_bytes()
            archive.writestr(name, _like_upload(name, page, standing) if lms == "canvas" else page)


def _canvas_name(standing: Standing) -> str:
    submission = standing.entry.submission
    named = names.parse(submission.lms_name) if submission else None
    return submission.lms_name if submission and named and named.order else ""


def _moodle_name(standing: Standing) -> str:
    student = standing.entry.student
    participant = student.ids.get("moodle", "")
    # Moodle splits on underscores, and skips names that start with a dot or a tilde.
    name = re.sub(r"[^\w ,'-]|_", " ", student.name)[:100].strip() or "Participant"
    folder = f"{name}_{participant}_assignsubmission_file"
    return f"{folder}/feedback.html" if participant.isdigit() else ""


ENTRY_NAMES: dict[str, Callable[[Standing], str]] = {"canvas": _canvas_name, "moodle": _moodle_name}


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
