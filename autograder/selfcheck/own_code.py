"""What a student's own code did during a check: what it printed, and where it stopped."""

import linecache
from collections.abc import Mapping
from traceback import walk_tb
from typing import Any

from autograder.checks.shown import quoted
from autograder.probe.link import Raised
from autograder.probe.namespace import Answers


class OwnAnswers(Answers):
    """For the student's kernel, whose cells have no numbers but whose source is at hand."""

    raised_at = ""  # as `whereabouts` gives it, for the latest error

    def _raised(self, error: BaseException) -> Raised:
        self.raised_at = whereabouts(error, self._namespace)
        return super()._raised(error)


def whereabouts(error: BaseException, namespace: Mapping[str, Any]) -> str:
    """Such as "in `f`, at line 2 of its cell: `x += 1`". Empty if none of the code is theirs."""
    own = [(f.f_code, n) for f, n in walk_tb(error.__traceback__) if f.f_globals is namespace]
    if not own:
        return ""
    names = [quoted(code.co_qualname.partition(".<")[0]) for code, _ in own]
    caller = f" (called from {names[0]})" if names[0] != names[-1] else ""
    code, line = own[-1]
    source = linecache.getline(code.co_filename, line).strip()
    return f"in {names[-1]}{caller}, at line {line} of its cell" + (
        source and f": {quoted(source)}"
    )
