"""What the rest of the package asks of an LMS. Each LMS overrides where it differs."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import NamedTuple

from autograder.lms.attempts import Attempt, File, Folder, Found
from autograder.lms.personal_names import Vocabulary
from autograder.lms.sheet import Sheet
from autograder.model.students import Student, Submission
from autograder.model.times import read_time
from autograder.scoring.standing import Standing

Children = dict[str, list[File]]  # a folder's files, by the first part of their path


class Named(NamedTuple):
    """What an LMS says in the name that it gives a downloaded file or folder."""

    lms: str
    id: str  # for Blackboard, the title and the username, which only the side file tells apart
    name: str = ""
    rest: str = ""  # the student's own name for the file; empty for a folder or a side file
    attempt: str = ""  # the same for all files of one attempt
    time: datetime | None = None
    late: bool | None = None
    order: int = 0


NamedFiles = dict[str, tuple[Named, list[File]]]  # one attempt's, by their name in the download


class Lms:
    """A system whose downloads are read."""

    name: str
    id_kind: str  # the key of `Student.ids` for the id in its file names
    class_folder = ""  # the name of a folder that always holds a class

    def parse(self, name: str) -> Named | None:
        """What a file's or folder's name says, if this LMS could have given it."""
        return None

    def made_download(self, folder: Folder, named: Mapping[str, Named]) -> bool:
        """Whether a download lies anywhere in the folder. `named` are the names that parse."""
        return bool(named)

    def lookalikes(self, named: Mapping[str, Named], words: Vocabulary) -> set[str]:
        """Of names that parse and were found together, those that this LMS did not give."""
        return set()

    def may_be_several(
        self, work: Sequence[Submission], only_user: bool, words: Vocabulary
    ) -> bool:
        """Whether all that came under one id may be several students'.

        `only_user` means that nobody else has an id from this LMS.
        """
        return False

    def take_listed(self, folder: Folder, children: Children) -> Iterable[Found]:
        """Remove from `children`, and yield, what is known before any name is parsed."""
        return ()

    def take_unnamed(
        self, folder: Folder, children: Children, words: Vocabulary
    ) -> Iterable[Found]:
        """Remove from `children`, and yield, the attempts among those whose names say nothing."""
        return ()

    def attempts(self, folder: Folder, groups: Sequence[NamedFiles]) -> Iterator[Attempt]:
        """An attempt for each group of files that parsed alike."""
        for group in groups:
            first = next(iter(group.values()))[0]
            files = [file for name in group for file in self.own_files(name, *group[name])]
            yield self.attempt(folder, group, files, first.id, first.name)

    def own_files(self, name: str, named: Named, members: Sequence[File]) -> Iterator[File]:
        """The files under the names that the student gave them."""
        own_name = named.rest.replace("/", "_")
        for file in members:
            parts = (own_name, *file.parts[1:]) if own_name else file.parts[1:] or file.parts
            yield replace(file, parts=parts, order=named.order, lms_name=name)

    def order(self, named: Named, files: Sequence[File]) -> int:
        """Higher for a later attempt; 0 where the download does not say."""
        return max((file.order for file in files), default=0) or order_of(named.time)

    def attempt(
        self, folder: Folder, group: NamedFiles, files: Sequence[File], id_: str, name: str
    ) -> Attempt:
        first = next(iter(group.values()))[0]
        order = self.order(first, files)
        place = f"{folder.place}/{self.name} {first.id} {first.attempt} {order}"
        inside = Folder(place, folder.show(min(group)), files, folder.zips)
        owner = Student(id_, name, {self.id_kind: id_})
        return Attempt(inside, [owner], self.name, first.time, first.late, order)


class GradeImporter(Lms, ABC):
    """An LMS that also exports its class list, and imports grades."""

    title: str
    keys: frozenset[str]  # the kinds of id, one of which its import needs
    key_name: str  # their heading
    grade_heading: str  # a pattern for a column that takes points, with groups `title` and `most`
    new_header: tuple[tuple[str, ...], ...]  # with {title} and {possible}
    quote_all = False
    upload_steps: tuple[str, ...] = ()  # told to the instructor after every export
    above_maximum = ""  # what to know or do about grades above a column's maximum
    skips_above_maximum = False  # its import passes over those without a word
    excused = ""  # what its import takes for an excused student, if it takes anything
    takes_feedback = False  # as a zip
    one_grade_column = False  # its template is for one assignment, so a full column is still ours
    lists_times = False  # its template has times of handing in and due dates
    lists_every_due_date = False  # so a blank one in its class list means that none is set

    def claim_columns(self, sheet: Sheet, columns: dict[str, int]) -> bool:
        """If the sheet's plain "id" column holds this LMS's own ids, say so in `columns`."""
        return False

    def bare_id(self, text: str) -> str:
        """The id in a cell of a column of this LMS's own ids."""
        return text

    def is_draft(self, status: str) -> bool | None:
        """What a class list's status cell says of the work; None if it cannot say."""
        return None

    def extension_in(self, status: str) -> str:
        """The extended due date that a class list's status cell gives."""
        return ""

    @abstractmethod
    def new_row(self, student: Student, total: str) -> list[str]:
        """A row below `new_header`; empty if the student's id is not known."""

    def new_file_notices(self, title: str, sent: Sequence[Student]) -> list[str]:
        return [f"{self.title} will look for an item named '{title}'."]

    def refused(self, students: Sequence[Student]) -> dict[str, str]:
        """By id, why a grade in a new file could reach the wrong person."""
        return {}

    def why_unmatched(self, student: Student, group_names: Collection[str]) -> str:
        """Why a template has no row for the student, if this LMS explains it."""
        return ""

    def maximum(self, sheet: Sheet, column: int, rows: Iterable[int]) -> str:
        """The text that says what a template's column is out of."""
        heading = sheet.cell(sheet.header_at, column)
        found = re.fullmatch(self.grade_heading, heading, re.IGNORECASE)
        return (found and found.groupdict().get("most")) or ""

    def header_rows(self, sheet: Sheet) -> list[int]:
        """The rows of a template that an upload needs above the students'."""
        return [sheet.header_at]

    def upload_columns(self, sheet: Sheet, people: Mapping[str, int], ours: int) -> set[int]:
        """The columns that an upload needs. `people` are those of ids and names, by kind.

        An LMS would put back whatever the others held.
        """
        return {ours, *people.values()}

    def feedback_namer(self, standings: Sequence[Standing]) -> Callable[[Standing], str]:
        """Gives a student's entry in the feedback zip, or "" if the LMS would take none."""
        return lambda _: ""

    def feedback_file(self, name: str, page: bytes, standing: Standing) -> bytes:
        """The content of that entry."""
        return page


def order_of(time: datetime | None) -> int:
    return int(time.replace(tzinfo=time.tzinfo or UTC).timestamp()) if time else 0


def time_or_none(text: str) -> datetime | None:
    try:
        return read_time(text)
    except ValueError:
        return None
