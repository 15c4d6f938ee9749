"""A question's solution as staff read it: without the markers that made the starter."""

import re
from collections.abc import Iterator

from autograder.model.records import Question

FENCED = re.compile(r"^```python\n(.*?)\n```$", re.MULTILINE | re.DOTALL)
PROMPT = re.compile(r"^[^\n]*# BEGIN PROMPT *\n.*?# END PROMPT *$\n?", re.MULTILINE | re.DOTALL)
OWN_LINE = re.compile(r"^[ \t]*#+ ?(BEGIN|END) SOLUTION( NO PROMPT)? *$\n?", re.M | re.I)
LINE_END = re.compile(r"[ \t]*#+ ?(END SOLUTION|SOLUTION( NO PROMPT)?|SEED) *$", re.M | re.I)


def solution_parts(question: Question) -> Iterator[tuple[bool, str]]:
    """Each run of code or of Markdown, after whether it is code."""
    parts = FENCED.split(question.solution) if question.manual else ["", question.solution]
    for position, text in enumerate(parts):
        is_code = bool(position % 2)
        text = OWN_LINE.sub("", text)
        if is_code:
            text = LINE_END.sub("", PROMPT.sub("", text))
        if text.strip():
            yield is_code, text.strip("\n")
