"""The sections and groups of a class, as staff choose among them."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from autograder.lms.group_work import group_key
from autograder.model import sections
from autograder.model.students import Student
from autograder.scoring.review_keys import handle
from autograder.web.request_context import names_hidden


class Party(NamedTuple):
    """A section or a group."""

    kind: str
    name: str
    members: list[Student]

    @property
    def id(self) -> str:
        return handle(f"{self.kind} {self.name}")

    @property
    def title(self) -> str:
        """A group may be named for its members."""
        hidden = self.kind == "group" and names_hidden()
        return f"Group {self.id[:6]}" if hidden else sections.title(self.name)

    @property
    def in_history(self) -> str:
        if self.kind == "group":
            return "a group"
        return "those in no section" if self.name == sections.NO_SECTION else f"section {self.name}"


def parties(students: Sequence[Student]) -> list[Party]:
    members = defaultdict(list)
    for each in students:
        for name in set(sections.named_in(each.section)):
            members[name].append(each)
    offered = sections.choices(each.section for each in students)
    found = [Party("section", name, members[name]) for name in offered]
    groups: dict[str, Party] = {}
    for each in students:
        if each.group:
            new = Party("group", each.group, [])
            groups.setdefault(group_key(each.group), new).members.append(each)
    named = {party.name: party for party in groups.values()}
    return found + [named[name] for name in sections.in_order(named)]
