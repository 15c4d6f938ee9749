"""The files in a download that describe submissions: who made them, and when."""

import re
from collections import defaultdict
from datetime import datetime
from typing import NamedTuple

from autograder.model.students import Student
from autograder.model.times import read_time

# Earlier results are nearly all of the file, and slow to parse.
GRADESCOPE_BULK = re.compile(
    rb"^  :(?:results|history):.*\n(?:(?!(?:  )?[:\w]).*\n)*", re.MULTILINE
)
YAML_NULLS = ("", "~", "null")


class Receipt(NamedTuple):
    name: str
    username: str
    original_names: dict[str, str]  # by the name in the download


class Handed(NamedTuple):
    submitters: list[Student]
    time: datetime | None


def blackboard_receipt(content: bytes) -> Receipt:
    text = content.decode("utf-8-sig", "replace").replace("\r\n", "\n")
    person = re.match(r"[^:\n]*:(.*)\(([^()\n]+)\)[ \t]*$", text, re.MULTILINE)
    files = re.findall(r"^[ \t]+Original filename: (.+)\n[ \t]+Filename: (.+)", text, re.MULTILINE)
    originals = {stored.strip(): original.strip() for original, stored in files}
    return Receipt(person[1].strip(), person[2], originals) if person else Receipt("", "", {})


def gradescope_metadata(content: bytes) -> dict[str, Handed]:
    """By folder name. Raises ValueError if this is not Gradescope's file."""
    import yaml

    # The base loader leaves every value as text, so an id keeps its leading zeros.
    loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
    try:
        written = yaml.load(GRADESCOPE_BULK.sub(b"", content), loader)
        people = {
            folder: [
                {key.lstrip(":"): text.strip() for key, text in person.items() if _given(text)}
                for person in details.get(":submitters") or ()
            ]
            for folder, details in written.items()
        }
        emails = defaultdict(set)
        for person in (person for group in people.values() for person in group):
            emails[person.get("sid")].add(person.get("email"))
        shared = {sid for sid, addresses in emails.items() if len(addresses) > 1}
        return {
            folder: Handed(
                [_submitter(p, f"{folder}-{n}", shared) for n, p in enumerate(people[folder], 1)],
                read_time(details[":created_at"]) if details.get(":created_at") else None,
            )
            for folder, details in written.items()
        }
    except (yaml.YAMLError, AttributeError, TypeError) as error:
        raise ValueError(" ".join(str(error).split())) from error


def _given(value: object) -> bool:
    return isinstance(value, str) and value.strip() not in YAML_NULLS


def _submitter(person: dict[str, str], fallback: str, shared: set[str | None]) -> Student:
    """Students type their own ids into Gradescope, so one that two people gave is not used."""
    sid = person.get("sid")
    ids = {"sis": None if sid in shared else sid, "email": person.get("email")}
    known = {kind: value for kind, value in ids.items() if value}
    return Student(next(iter(known.values()), fallback), person.get("name", ""), known)
