"""What an LMS says in the name that it gives a downloaded file or folder."""

import re
from datetime import datetime
from typing import NamedTuple

from autograder.model.times import read_time

FEEDBACK_ZIP = "-feedback.zip"  # ours, though its entries are named as in a download
CANVAS = re.compile(
    r"(?:(?P<late_anon>LATE_)?(?P<anon>anon_[A-Za-z0-9]{5})"
    # Python's \w leaves out combining marks, which Canvas keeps.
    r"|(?P<name>[\w\u0300-\U000e01ef]*?)(?P<late>_(?i:late))?_(?P<id>[1-9][0-9]*))"
    r"_(?:(?P<attachment>[1-9][0-9]{0,17})_(?P<rest>.+)|(?P<entry>(?:text|link)\.html))",
    re.DOTALL,
)
DATE_IN_NAME = re.compile(r"\D+_(19|20)\d\d_1?\d_[0-3]?\d(?!\d)")
MOODLE = re.compile(
    r"(?P<name>.+?)(?:_(?P<id>[0-9]+))?_assignsubmission_[a-z0-9]+(?:_(?P<rest>.*))?", re.DOTALL
)
BLACKBOARD = re.compile(
    r"(?P<head>.+?)_attempt_(?P<time>[0-9]{4}(?:-[0-9]{2}){5})(?:_(?P<rest>.+)|(?P<bare>\..+))",
    re.DOTALL,
)
BRIGHTSPACE = re.compile(
    r"(?P<id>[0-9]+)-[0-9]+ - (?P<name>.+?) ?- "
    r"(?P<date>[^\W\d]+\.? [0-9]{1,2}, [0-9]{4}|[0-9]{1,2} [^\W\d]+\.?,? [0-9]{4}),? "
    r"(?P<hour>[0-9]{1,2})[:_.]?(?P<minute>[0-9]{2})(?:\s?(?P<half>[AaPp])\.?[Mm]\.?)?"
    r"(?: - (?P<rest>.+))?",
    re.DOTALL,
)
# Brightspace in a language whose dates cannot be read still says who handed in.
BRIGHTSPACE_UNDATED = re.compile(
    r"(?P<id>[0-9]+)-[0-9]+ - (?P<name>.+?) - (?P<date>[^-]*[0-9]{4}[^-]*?)(?: - (?P<rest>.+))?"
)
NBGRADER_INBOX = re.compile(r"(?P<id>[^+]+)\+[^+]+\+(?P<time>[0-9]{4}-[^+]+)(?:\+[^+]*)?")


class Named(NamedTuple):
    lms: str
    id: str  # for Blackboard, the title and the username, which only the side file tells apart
    name: str = ""
    rest: str = ""  # the student's own name for the file; empty for a folder or a side file
    attempt: str = ""  # the same for all files of one attempt
    time: datetime | None = None
    late: bool | None = None
    order: int = 0


def parse(name: str) -> Named | None:
    if found := BLACKBOARD.fullmatch(name):
        try:
            time = datetime.strptime(found["time"], "%Y-%m-%d-%H-%M-%S")
        except ValueError:
            return None
        bare = "" if found["bare"] == ".txt" else f"submission{found['bare']}"
        return Named("blackboard", found["head"], "", found["rest"] or bare, found["time"], time)
    if found := MOODLE.fullmatch(name):
        person = "" if found["name"] == "Participant" else found["name"]
        return Named("moodle", found["id"] or found["name"], person, found["rest"] or "")
    if found := BRIGHTSPACE.fullmatch(name):
        half = f" {found['half']}M" if found["half"] else ""
        text = f"{found['date']} {found['hour']}:{found['minute']}{half}"
        return _brightspace(found, text, _time(text))
    if found := BRIGHTSPACE_UNDATED.fullmatch(name):
        return _brightspace(found, found["date"], None)
    if found := NBGRADER_INBOX.fullmatch(name):
        return Named("nbgrader", found["id"], attempt=found["time"], time=_time(found["time"]))
    found = CANVAS.fullmatch(name)
    if found and not DATE_IN_NAME.match(name):
        late = bool(found["late"] or found["late_anon"])
        return Named(
            "canvas",
            found["id"] or found["anon"],
            found["name"] or "",
            found["rest"] or found["entry"],
            "late" * late,
            late=late,
            order=int(found["attachment"] or 0),
        )
    return None


def _brightspace(found: re.Match[str], attempt: str, time: datetime | None) -> Named:
    return Named("brightspace", found["id"], found["name"], found["rest"] or "", attempt, time)


def _time(text: str) -> datetime | None:
    try:
        return read_time(text)
    except ValueError:
        return None
