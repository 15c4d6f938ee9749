"""`autograder links`"""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from autograder.cli import options
from autograder.cli.printing import say

if TYPE_CHECKING:
    from autograder.gradebook.accounts import Account

Names = tuple[str, ...]
MAX_LISTED = 10


@click.command()
@click.option(
    "--roster",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="The class list.  [default: the one given last]",
)
@click.option("--ta", "tas", metavar="NAME", multiple=True, help="A TA: NAME or 'NAME <EMAIL>'.")
@click.option(
    "--instructor",
    "instructors",
    metavar="NAME",
    multiple=True,
    help="An instructor, likewise.  [default: one called instructor]",
)
@click.option("--to", type=click.Path(dir_okay=False, path_type=Path), help="The CSV to write.")
@click.option("--url", default="", help="The server's address.  [default: the one given last]")
@click.option("--only-new", is_flag=True, help="Make links only for those who have none.")
@click.option("--renew", metavar="WHO", multiple=True, help="Replace this person's links.")
@click.option("--revoke", metavar="WHO", multiple=True, help="End this person's links.")
@options.out
def links(
    roster: Path | None,
    tas: Names,
    instructors: Names,
    to: Path | None,
    url: str,
    only_new: bool,
    renew: Names,
    revoke: Names,
    out: Path,
) -> None:
    """Write personal sign-in links for a mail merge.

    Links from earlier runs go on working. WHO is an id, an email or a name.
    """
    from autograder.gradebook.accounts import Role
    from autograder.service.address import is_public
    from autograder.service.links import Wanted, issue_links

    if not to and (not revoke or roster or tas or instructors or renew):
        raise click.UsageError(f"Name the file for the links, as in --to {out / 'links.csv'}.")
    issued = issue_links(out, Wanted(to, roster, tas, instructors, renew, revoke, only_new, url))
    if to:
        roles = Counter(account.role for account in issued.written)
        counts = ", ".join(
            f"{roles[role]} {'TA' if role == Role.TA else role}{'s' * (roles[role] > 1)}"
            for role in Role
            if roles[role]
        )
        say(f"Wrote {to}, with links for {counts or 'nobody'}.")
        say("A link is a password: send each only to its owner, and keep the file private.")
        if not to.resolve().is_relative_to(out.resolve()):
            say(f"It is outside {out}, so take care that it stays out of version control.")
        if renew:
            say(f"Earlier links and sessions have ended for: {', '.join(renew)}.")
        if not (roles[Role.STUDENT] or only_new or renew or revoke):
            say("The course has no students yet. Give --roster.")
        if not is_public(issued.url):
            say(f"They lead to {issued.url}, on this machine only. For a class, give --url.")
    for notice in issued.notices:
        say(notice)
    _list("Revoked, until you give --renew", issued.revoked)
    _list("Not on the roster, but can sign in until you give --revoke", issued.unlisted)


def _list(heading: str, people: Sequence["Account"]) -> None:
    names = [each.student.id if each.student else each.name for each in people]
    more = f" and {len(names) - MAX_LISTED} more" if len(names) > MAX_LISTED else ""
    if names:
        say(f"{heading}: {', '.join(names[:MAX_LISTED])}{more}.")
