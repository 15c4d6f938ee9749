"""A cell's IPython syntax as Python, line for line."""

import re
import tokenize
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache

LONGEST_MAGIC = 100  # in lines
MAY_BE_MAGIC = re.compile(r"^\s*[%!?]|=\s*[%!]|\?\s*$")
TIMED = re.compile(r"^([ \t]*)%time[ \t]+")  # what follows runs in the notebook's own namespace


def to_python(source: str) -> str:
    """Each magic becomes the call that IPython makes of it. A cell magic's body stays as code.

    IPython is given one statement at a time. Given the cell, it would drop lines, and read all of
    it again for each magic.
    """
    lines = [f"{line}\n" for line in source.split("\n")]
    start, last = 0, max((n for n, x in enumerate(lines) if MAY_BE_MAGIC.search(x)), default=-1)
    while start <= last:
        if lines[start].lstrip()[:1] in ("", "#"):
            start += 1
            continue
        lines[start] = TIMED.sub(r"\1", lines[start])
        end = start + 1
        while lines[end - 1].endswith("\\\n") and end < min(len(lines), start + LONGEST_MAGIC):
            end += 1
        if MAY_BE_MAGIC.search(lines[start]) and (call := _transformed(*lines[start:end])):
            more = end - start - 1  # the call spans as many lines as the magic did
            lines[start:end] = [call.removesuffix(")\n") + "\n" * more + ")\n", *[""] * more]
            start = end
        else:
            start += _length_of_statement(lines, start)
    return "".join(lines)[:-1]


@lru_cache(maxsize=1024)
def _transformed(*lines: str) -> str:
    """The one line that IPython makes of these, or "" if they hold no magic."""
    # IPython is slow to load, and most commands never meet a magic.
    from IPython.core.inputtransformer2 import TransformerManager

    code = lines[0].lstrip()
    with suppress(SyntaxError, ValueError, IndexError):
        changed, result = TransformerManager().do_one_token_transform([code, *lines[1:]])
        if changed and len(result) == 1 and result[0].endswith(")\n"):
            return lines[0].removesuffix(code) + str(result[0])
    return ""


def _length_of_statement(lines: Sequence[str], start: int) -> int:
    """In lines. Brackets and strings carry it on, and a `%` or `!` inside them is no magic."""
    rest = (lines[number] for number in range(start, len(lines)))
    with suppress(SyntaxError, ValueError, tokenize.TokenError):
        for token in tokenize.generate_tokens(rest.__next__):
            if token.type == tokenize.NEWLINE:
                return token.start[0]
    return len(lines) - start
