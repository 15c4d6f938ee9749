"""Edits made one after another, and the lines of the first source on which they fall."""

import re
from collections.abc import Iterator
from hashlib import sha256
from typing import NamedTuple

from autograder.grading.repair.code import Edit

WHOLE_NUMBER = re.compile(r"\(?-?\d+\)?")


class Chain(NamedTuple):
    first: str  # it ends with a newline
    edits: tuple[Edit, ...] = ()

    @property
    def source(self) -> str:
        return self.edits[-1].source if self.edits else self.first

    @property
    def key(self) -> str:
        """The same for the same edits, wherever they were made and whatever things are called."""
        made = sorted({f"{edit.kind} {edit.detail}" for edit in self.edits})
        return sha256("\n".join(made).encode()).hexdigest()[:16]

    def then(self, edit: Edit) -> "Chain":
        return Chain(self.first, (*self.edits, edit))

    def is_nudged_again(self, edit: Edit) -> bool:
        """Whether the edit moves a number that another wrote. That would only fit the cases."""
        offset = edit.patches[0][0]
        for earlier in reversed(self.edits) if edit.kind == "off_by_one" else ():
            if (before := _offset_before(earlier, offset)) is None:
                return all(WHOLE_NUMBER.fullmatch(new) for _, _, new in earlier.patches)
            offset = before
        return False

    def lines(self) -> Iterator[tuple[int, Edit]]:
        """Each edit, with each of its lines in the first source."""
        for place, edit in enumerate(self.edits):
            if self._only_refines(place):
                continue
            for line in edit.lines:
                for earlier in reversed(self.edits[:place]):
                    line = _line_before(earlier, line)
                yield line, edit

    def _only_refines(self, place: int) -> bool:
        """Whether this edit changes text that another made up, and the student never wrote."""
        edit = self.edits[place]
        start, end, _ = edit.patches[0]
        old = edit.before[start:end]
        for earlier in reversed(self.edits[:place]) if len(edit.patches) == 1 else ():
            if (before := _offset_before(earlier, start)) is None:
                is_inside = any(old in new for _, _, new in earlier.patches)
                was_there = any(old in earlier.before[a:b] for a, b, _ in earlier.patches)
                return is_inside and not was_there
            start = before
        return False

    def shorter(self) -> Iterator["Chain"]:
        """The chain without one of its earlier edits, where the later ones do not touch that."""
        for place in range(len(self.edits) - 1):
            chain, dropped = Chain(self.first, self.edits[:place]), self.edits[place]
            for edit in self.edits[place + 1 :]:
                moved = _without(dropped, edit, chain.source)
                if moved is None:
                    break
                chain = chain.then(moved)
                dropped = _after(moved, dropped)
            else:
                yield chain


def _offset_before(edit: Edit, offset: int) -> int | None:
    """Where a place in the edited source was before, unless the edit wrote it."""
    for start, end, new in edit.patches:
        if offset < start:
            break
        if offset < start + len(new):
            return None
        offset += end - start - len(new)
    return offset


def _line_before(edit: Edit, line: int) -> int:
    lines = edit.source.split("\n")
    text = lines[line - 1]
    start = sum(len(each) + 1 for each in lines[: line - 1])
    for offset in (start + len(text) - len(text.lstrip()), start + len(text)):
        if (before := _offset_before(edit, offset)) is not None:
            return edit.before.count("\n", 0, before) + 1
    old = [each.strip() for each in edit.before.split("\n")]
    same = (n for n, each in enumerate(old, 1) if each == text.strip())  # it was only moved
    return min(same, key=lambda n: abs(n - edit.line), default=edit.line)


def _without(dropped: Edit, edit: Edit, before: str) -> Edit | None:
    """An edit that followed `dropped`, as one of the source `before` that."""
    patches = []
    for start, end, new in edit.patches:
        old = _offset_before(dropped, start)
        if old is None or before[old : old + end - start] != edit.before[start:end]:
            return None
        patches.append((old, old + end - start, new))
    line = _line_before(dropped, edit.line)
    return edit._replace(before=before, patches=tuple(patches), line=line)


def _after(other: Edit, edit: Edit) -> Edit:
    """An edit of the same source as `other`, as one that follows it."""
    patches = []
    for start, end, new in edit.patches:
        shift = sum(len(text) - (b - a) for a, b, text in other.patches if b <= start)
        patches.append((start + shift, end + shift, new))
    return edit._replace(before=other.source, patches=tuple(patches))
