"""The code of a notebook that answers one question, as one text that can be edited."""

import re
from collections.abc import Collection, Sequence
from functools import cached_property

from autograder.checks.placement import changed_by
from autograder.model.records import Question
from autograder.notebooks.code import Segment, Statement, needed_for, statements

BETWEEN_CELLS = "#~~\n"
MASK = "#~ "  # before each line that is no part of the answer
ONLY_SHOWS = re.compile(r"\s*(?:[%!]|(?:print|display|assert)\b|\w+\.check\()")
DRAWS = re.compile(r"\s*(?:plt|ax|axes|fig)\b")
DEFINES_FUNCTION = re.compile(r"\s*(?:def|class|@)")


class Answer:
    def __init__(
        self,
        question: Question,
        above: Sequence[Segment],
        others: Collection[str],
        given: Collection[str],
    ) -> None:
        """`others` are the names of other questions, and `given` the statements of the master."""
        self._above = above
        names = set(question.defines)
        last = {n: at for at, s in enumerate(above) for n in _bound(s).intersection(names)}
        holding = set(last.values())
        drawing = {at for at, segment in enumerate(above) if names.intersection(segment.plots)}
        roots = names.union(*(s.uses for at in drawing for s in above[at].statements))
        needed = needed_for(roots, [s for segment in above for s in segment.statements])
        self._needed = names.union(*(s.binds for s in needed))
        latest = {n: at for at, segment in enumerate(above) for n in _bound(segment)}
        is_data = any(s.binds & names and not _defines(s) for s in needed)

        def is_own(at: int, statement: Statement) -> bool:
            code = _code(statement)
            if statement.binds.intersection(others) - names or ONLY_SHOWS.match(code):
                return False
            if at in drawing:
                return True
            if at in holding:
                changes = statement.uses & self._needed and not DRAWS.match(code)
                return statement in needed or bool(is_data and (statement.binds or changes))
            is_latest = any(latest[name] == at for name in statement.binds)
            is_helper = DEFINES_FUNCTION.match(code) and statement in needed and is_latest
            return bool(is_helper) and statement.source not in given

        own = {at: [s for s in above[at].statements if is_own(at, s)] for at in range(len(above))}
        self._own = {at: kept for at, kept in own.items() if kept}
        self._texts = [_masked(above[at], kept) for at, kept in self._own.items()]
        self.source = BETWEEN_CELLS.join(self._texts)
        self.first = min(self._own, default=0)  # the place of its first segment
        self.names = {name for kept in self._own.values() for s in kept for name in s.binds}
        self.is_data = is_data or bool(drawing)

    @property
    def has_working(self) -> bool:
        """A bare number or choice has no line to find, and its kind of slip would give it away."""
        return any(s.uses or _defines(s) for k in self._own.values() for s in k)

    @property
    def builds_on_itself(self) -> bool:
        """Whether it changes a name from further up, so that a second run would not be the same."""
        return self.is_data and bool(self._made_above & self.names)

    def changes_what_is_above(self, steps: Sequence[Segment]) -> bool:
        """Whether this code plainly changes a name from further up, or its object."""
        code = (statement for step in steps for statement in statements(step.source))
        return any(changed_by(each) & self._made_above for each in code if not _defines(each))

    @cached_property
    def _made_above(self) -> set[str]:
        earlier = (s for segment in self._above[: self.first] for s in segment.statements)
        return {name for s in earlier if not _is_import(s) for name in s.binds}

    def forgetting(self) -> Segment:
        """Code that removes what its first run left, on which no fix may lean."""
        earlier = {name for segment in self._above[: self.first] for name in _bound(segment)}
        names = sorted(self.names - earlier)
        return Segment(0, 1, f"[*map(globals().pop, globals().keys() & {names})];")

    def segments(self, source: str, *, every: bool = False) -> list[Segment] | None:
        """What runs in its place with this text, if that still has its cells."""
        texts = source.split(BETWEEN_CELLS)
        if len(texts) != len(self._own):
            return None
        edited = dict(zip(self._own, map(_unmasked, texts), strict=True))
        return [
            segment._replace(source=edited.get(at, segment.source))
            for at, segment in enumerate(self._above)
            if at in edited or (at > self.first and (every or _bound(segment) & self._needed))
        ]

    def last_lines(self, source: str) -> dict[tuple[int, int], int]:
        """By a segment's cell and first line, the line on which this text ends in it."""
        found = {}
        for at, text in zip(self._own, source.split(BETWEEN_CELLS), strict=False):
            lines, segment = text.split("\n"), self._above[at]
            code = [n for n, line in enumerate(lines) if line.strip()[:1] not in ("", "#")]
            found[segment.cell, segment.first_line] = segment.first_line + max(code, default=-1)
        return found

    def place(self, line: int) -> tuple[int, int]:
        """The cell and the line of a line of `source`."""
        for at, text in zip(self._own, self._texts, strict=True):
            segment = self._above[at]
            if line <= text.count("\n") + 1:
                break
            line -= text.count("\n") + 1
        return segment.cell, segment.first_line + line - 1

    @staticmethod
    def shown(source: str) -> str:
        return _unmasked(source.replace(BETWEEN_CELLS, "\n")).strip("\n")


def _bound(segment: Segment) -> set[str]:
    return {name for statement in segment.statements for name in statement.binds}


def _code(statement: Statement) -> str:
    return re.sub(r"\A(?:[ \t]*(?:#.*)?\n)*", "", statement.source)


def _defines(statement: Statement) -> bool:
    return bool(DEFINES_FUNCTION.match(_code(statement)))


def _is_import(statement: Statement) -> bool:
    return _code(statement).startswith(("import ", "from "))


def _masked(segment: Segment, kept: Sequence[Statement]) -> str:
    text, rest = "", segment.source
    for statement in segment.statements:
        gap, found, after = rest.partition(statement.source)
        if found:
            lines = found.split("\n")
            text += gap + (found if statement in kept else "\n".join(MASK + s for s in lines))
            rest = after
    return f"{text}{rest}\n"


def _unmasked(text: str) -> str:
    return re.sub(f"(?m)^{MASK}", "", text)
