"""Joining the groups whose answers have the same fix. Only the runs that review shows count."""

from collections.abc import Iterable, Mapping

from msgspec import msgpack
from msgspec.structs import replace

from autograder.gradebook.database import Gradebook
from autograder.model.answer_groups import GroupKey

Link = tuple[GroupKey, GroupKey]  # an answer's own group, and that of its fix at its score
Joins = dict[GroupKey, GroupKey]  # from an answer's own group to the one that it is part of
_LINK = msgpack.Decoder(Link)


def store(book: Gradebook, submission: int, run: int, links: Mapping[str, Link]) -> None:
    book.executemany(
        "INSERT INTO fix_links SELECT assignment, ?, ?, ? FROM submissions WHERE id = ?",
        [(question, msgpack.encode(link), run, submission) for question, link in links.items()],
    )


def joins(book: Gradebook, assignment: str, question: str | None = None) -> dict[str, Joins]:
    """By question. Each distinct link is read once, and no answer is."""
    only, chosen = ("", ()) if question is None else (" AND question = ?2", (question,))
    rows = book.execute(
        "SELECT question, link FROM "
        f"(SELECT DISTINCT question, link FROM fix_links WHERE assignment = ?1{only}) AS kinds "
        "WHERE EXISTS (SELECT 1 FROM fix_links AS own CROSS JOIN runs ON runs.id = own.run "
        "CROSS JOIN students ON students.submission = runs.submission "
        "WHERE own.assignment = ?1 AND own.question = kinds.question AND own.link = kinds.link "
        "AND own.run = (SELECT run FROM shown_runs WHERE assignment = ?1 "
        "AND student = students.id)) ORDER BY 1, 2",
        (assignment, *chosen),
    )
    links: dict[str, list[Link]] = {}
    for asked, link in rows:
        links.setdefault(asked, []).append(_LINK.decode(link))
    return {asked: found for asked, own in links.items() if (found := joined(own))}


def joined(links: Iterable[Link]) -> Joins:
    """Groups that fixes connect take the id of their least fix, whatever the links' order."""
    fixes: dict[GroupKey, set[GroupKey]] = {}
    for group, fix in links:
        fixes.setdefault(group, set()).add(fix)
    sharing: dict[GroupKey, list[GroupKey]] = {}
    for group, own in fixes.items():
        if len({fix.variant for fix in own}) == 1:  # a group of mixed scores joins no other
            for fix in own:
                sharing.setdefault(fix, []).append(group)
    result: Joins = {}
    for least in sorted(sharing, key=lambda fix: fix.id):
        groups: set[GroupKey] = set()
        waiting = [least]
        while waiting:
            for group in sharing.pop(waiting.pop(), ()):
                groups.add(group)
                waiting += fixes[group]
        if len(groups) > 1:
            is_one_fix = all(fixes[group] == {least} for group in groups)
            whole = least if is_one_fix else replace(least, mistake_title="Same fix or results")
            result |= dict.fromkeys(sorted(groups, key=lambda group: group.id), whole)
    return result
