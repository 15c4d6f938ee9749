"""The platform's grade service: the columns of its gradebook, and the scores in them."""

from collections.abc import Collection
from datetime import UTC, datetime

from msgspec import Struct

from autograder.lms.lti.services import ServiceClient

SCOPES = "https://purl.imsglobal.org/spec/lti-ags/scope"
WRITE_ITEMS, READ_ITEMS = f"{SCOPES}/lineitem", f"{SCOPES}/lineitem.readonly"
SCORE = f"{SCOPES}/score"


class LineItem(Struct, frozen=True, rename="camel"):
    id: str  # its address
    label: str | None = None
    score_maximum: float | None = None
    resource_id: str | int | None = None  # the assignment's name, in one that this tool described
    resource_link_id: str | int | None = None


def list_scope(granted: Collection[str]) -> str | None:
    """The scope under which line items can be listed. Canvas refuses one that was not granted."""
    return next((scope for scope in (WRITE_ITEMS, READ_ITEMS) if scope in granted), None)


def line_items(client: ServiceClient, url: str, scope: str) -> list[LineItem]:
    pages = client.pages(url, scope, "application/vnd.ims.lis.v2.lineitemcontainer+json")
    return [item for page in pages for item in page.parsed(list[LineItem])]


def add_line_item(
    client: ServiceClient, url: str, assignment: str, title: str, maximum: float
) -> LineItem:
    item = {"label": title[:255], "scoreMaximum": maximum, "resourceId": assignment}
    reply = client.post(url, WRITE_ITEMS, "application/vnd.ims.lis.v2.lineitem+json", item)
    return reply.parsed(LineItem)


def send_score(
    client: ServiceClient, item_url: str, user: str, total: float, possible: float, stamp: int
) -> None:
    """The platform scales it to the column's maximum, and refuses it after a later `stamp`."""
    score = {
        "userId": user,
        "scoreGiven": total,
        "scoreMaximum": possible,
        "activityProgress": "Completed",
        "gradingProgress": "FullyGraded",
        "timestamp": datetime.fromtimestamp(stamp, UTC).isoformat(timespec="milliseconds"),
        # The total has our late penalty in it. Given a new submission, or the time of the real
        # one, Canvas would take its own off as well.
        "https://canvas.instructure.com/lti/submission": {"new_submission": False},
    }
    path, mark, query = item_url.partition("?")  # Moodle's address has a query
    url = f"{path.rstrip('/')}/scores{mark}{query}"
    client.post(url, SCORE, "application/vnd.ims.lis.v1.score+json", score)
