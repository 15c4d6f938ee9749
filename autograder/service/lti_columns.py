"""Which columns of the LMS's gradebook take an assignment's grades. Only ids ever decide."""

from collections.abc import Collection, Sequence
from enum import StrEnum

from msgspec.structs import replace

from autograder.gradebook import assignments, lti_outbox, lti_platforms
from autograder.gradebook.database import Gradebook, transaction
from autograder.gradebook.lti_outbox import Column
from autograder.gradebook.lti_platforms import Platform
from autograder.lms.lti.scores import WRITE_ITEMS, LineItem


class Lack(StrEnum):
    """Why an assignment has no column, in words for staff."""

    NOT_YET = "A column is made when the first grade is ready to go."
    NOT_ALLOWED = (
        "The LMS has named no column for this assignment, and has not allowed this tool to make "
        "one. Add a graded link to it in the LMS, and open that once."
    )
    DELETED = (
        "Its column was deleted in the LMS. Add a graded link to the assignment there, "
        "or make a column here."
    )
    BY_FILE = (
        "Its grades were exported, or released before the LMS course was linked, so the LMS may "
        "have them already, and a second column would count them twice. Make a column if it does "
        "not have them, or else stop sending."
    )
    UNCLAIMED = (
        "The LMS has a graded link to this tool that nobody has opened, which may be this "
        "assignment’s. Open it once in the LMS, or make a column here."
    )


def known(book: Gradebook, platform: Platform) -> list[Column]:
    """Those that the platform has listed, and those that launches have named.

    A link says whose its column is, since a teacher may have pointed it elsewhere since.
    """
    links = {link.resource_link: link for link in lti_platforms.links(book, platform)}
    found = {column.url: column for column in lti_outbox.columns(book, platform)}
    for link in links.values():
        if url := link.line_item_url:
            column = found.get(url) or Column(url, label=link.title)
            found[url] = replace(column, resource_link=link.resource_link)
    listed = {each.resource_link for each in found.values() if each.listed and not each.gone}
    result = []
    for column in found.values():
        if (own := links.get(column.resource_link)) and own.assignment:
            column = replace(column, assignment=own.assignment)
        # Otherwise the list has the link's column under another address, such as another host's.
        if column.listed or not (column.resource_link and column.resource_link in listed):
            result.append(column)
    return result


def of_assignment(columns: Sequence[Column], name: str) -> list[Column]:
    return [each for each in columns if each.assignment == name and not each.gone]


def may_make(platform: Platform) -> bool:
    return bool(platform.line_items_url) and WRITE_ITEMS in platform.scopes


def lack(book: Gradebook, platform: Platform, columns: Sequence[Column], name: str) -> Lack:
    """A second column would count twice in the course's total, so in doubt none is made."""
    if not may_make(platform):
        return Lack.NOT_ALLOWED
    if any(each.assignment == name for each in columns):
        return Lack.DELETED
    if any(not each.assignment and not each.gone for each in columns):
        return Lack.UNCLAIMED
    if lti_outbox.progress(book, platform, name).went_by_file:
        return Lack.BY_FILE
    return Lack.NOT_YET


def note_listed(
    book: Gradebook, platform: Platform, items: Sequence[LineItem], not_found: Collection[str]
) -> None:
    """Takes the platform's whole list. `not_found` are columns that refused a score as missing."""
    with transaction(book):
        names, present = assignments.names(book), {item.id for item in items}
        before = {column.url: column for column in known(book, platform)}
        for url, column in before.items():
            if url not in present and not column.gone and (column.listed or url in not_found):
                lti_outbox.save_column(book, platform, replace(column, gone=True))
        stored = {column.url: column for column in lti_outbox.columns(book, platform)}
        for item in items:
            old, new = stored.get(item.id), as_column(item, names)
            if new != old:
                lti_outbox.save_column(book, platform, new)
            # Canvas keeps the points when a maximum changes, and a restored column may be empty.
            if old and (old.gone or old.maximum != new.maximum):
                lti_outbox.hurry(book, platform, item.id, again=True)


def as_column(item: LineItem, names: Collection[str]) -> Column:
    name = str(item.resource_id or "")
    return Column(
        item.id,
        name if name in names else "",
        item.label or "",
        item.score_maximum,
        str(item.resource_link_id or ""),
        listed=True,
    )
