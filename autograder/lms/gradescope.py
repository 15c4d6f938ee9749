"""Gradescope: the metadata file in its export, which says who made each folder, and when."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import NamedTuple

from autograder.lms.attempts import Attempt, Folder
from autograder.lms.lms_protocol import Children, Lms, Named, order_of
from autograder.model.errors import Problem
from autograder.model.students import Student
from autograder.model.times import read_time
from autograder.notebooks.reader import Unreadable

METADATA = "submission_metadata.yml"
# Earlier results are nearly all of the file, and slow to parse.
BULK = re.compile(rb"^  :(?:results|history):.*\n(?:(?!(?:  )?[:\w]).*\n)*", re.MULTILINE)
YAML_NULLS = ("", "~", "null")


class Listing(NamedTuple):
    submitters: list[Student]
    time: datetime | None


class Gradescope(Lms):
    name = "gradescope"

    def made_download(self, folder: Folder, named: Mapping[str, Named]) -> bool:
        return any(METADATA in file.parts and not file.is_clutter for file in folder.files)

    def take_listed(self, folder: Folder, children: Children) -> Iterator[Attempt]:
        if METADATA not in children:
            return
        file = children.pop(METADATA)[0]
        try:
            described = _read_metadata(file.read())
        except (ValueError, Unreadable) as error:
            raise Problem(
                f"{folder.show(file.path)} cannot be read, so nobody can be named: {error} "
                "Export the submissions again."
            ) from error
        for name, (submitters, time) in described.items():
            files = children.pop(name, [])
            inside = folder.child(name, files, levels=int(any(len(f.parts) > 1 for f in files)))
            yield Attempt(
                inside, submitters or [Student(name)], self.name, time, order=order_of(time)
            )


def _read_metadata(content: bytes) -> dict[str, Listing]:
    """By folder name. Raises ValueError if this is not Gradescope's file."""
    import yaml

    # The base loader leaves every value as text, so an id keeps its leading zeros.
    loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
    try:
        written = yaml.load(BULK.sub(b"", content), loader)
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
            folder: Listing(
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
