"""The LMSs that are registered for LTI, the one course that is linked, and its activities."""

from msgspec import msgpack
from msgspec.structs import replace

from autograder.gradebook.database import Gradebook, transaction
from autograder.model.records import Record


class Platform(Record, frozen=True):
    issuer: str
    client_id: str
    deployment_id: str  # empty if dynamic registration gave none: linking the course then does
    auth_url: str
    token_url: str
    keys_url: str
    context_id: str = ""  # the linked LMS course. At most one platform has one
    id: int = 0  # given by `save`
    token_audience: str = ""  # where the platform wants another than `token_url`
    # Launches from the linked course tell these.
    context_title: str = ""
    members_url: str = ""
    line_items_url: str = ""
    scopes: tuple[str, ...] = ()  # of the grade service
    product: str = ""  # such as "canvas" or "moodle"


class Link(Record, frozen=True):
    platform: int
    resource_link: str
    assignment: str = ""  # empty: it opens the course's home
    line_item_url: str = ""
    title: str = ""
    named_by_lms: bool = False  # by a custom parameter, and not by an instructor here


def everything(book: Gradebook) -> list[Platform]:
    rows = book.execute("SELECT details FROM lti_platforms ORDER BY id").fetchall()
    return [msgpack.decode(details, type=Platform) for (details,) in rows]


def get(book: Gradebook, platform_id: int) -> Platform | None:
    return next((each for each in everything(book) if each.id == platform_id), None)


def find(book: Gradebook, issuer: str, client_id: str) -> Platform | None:
    wanted = (issuer, client_id)
    return next((p for p in everything(book) if (p.issuer, p.client_id) == wanted), None)


def linked(book: Gradebook) -> Platform | None:
    """The platform whose course is linked."""
    return next((each for each in everything(book) if each.context_id), None)


def save(book: Gradebook, platform: Platform) -> Platform:
    """Adds it, or replaces the one with its issuer and client id. Gives it with its `id`."""
    with transaction(book):
        (number,) = book.execute(
            "INSERT INTO lti_platforms (issuer, client_id, details) VALUES (?, ?, x'') "
            "ON CONFLICT DO UPDATE SET details = details RETURNING id",
            (platform.issuer, platform.client_id),
        ).fetchone()
        platform = replace(platform, id=number)
        query = "UPDATE lti_platforms SET details = ? WHERE id = ?"
        book.execute(query, (msgpack.encode(platform), number))
    return platform


def remove(book: Gradebook, platform: Platform) -> None:
    """Rows that refer to it go too, by ON DELETE CASCADE."""
    book.execute("DELETE FROM lti_platforms WHERE id = ?", (platform.id,))


def links(book: Gradebook, platform: Platform) -> list[Link]:
    """Oldest first. Several may lead to one assignment."""
    query = "SELECT details FROM lti_links WHERE platform = ? ORDER BY rowid"
    rows = book.execute(query, (platform.id,)).fetchall()
    return [msgpack.decode(details, type=Link) for (details,) in rows]


def link(book: Gradebook, platform: Platform, resource_link: str) -> Link | None:
    query = "SELECT details FROM lti_links WHERE platform = ? AND resource_link = ?"
    row = book.execute(query, (platform.id, resource_link)).fetchone()
    return msgpack.decode(row[0], type=Link) if row else None


def save_link(book: Gradebook, link: Link) -> None:
    book.execute(
        "INSERT INTO lti_links VALUES (?, ?, ?) "
        "ON CONFLICT DO UPDATE SET details = excluded.details",
        (link.platform, link.resource_link, msgpack.encode(link)),
    )


def forget_links(book: Gradebook, platform: Platform) -> None:
    book.execute("DELETE FROM lti_links WHERE platform = ?", (platform.id,))


def use_once(book: Gradebook, value: str, expires: float, now: float) -> bool:
    """Whether this is the value's first use. The caller refuses it once it has expired."""
    with transaction(book):
        book.execute("DELETE FROM lti_used WHERE expires < ?", (now,))
        query = "INSERT OR IGNORE INTO lti_used VALUES (?, ?)"
        return book.execute(query, (value, expires)).rowcount == 1


def is_used(book: Gradebook, value: str) -> bool:
    return bool(book.execute("SELECT 1 FROM lti_used WHERE value = ?", (value,)).fetchone())
