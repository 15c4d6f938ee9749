"""Students' text inside our Markdown."""


def quoted(text: str) -> str:
    """A code span that its own text cannot break out of."""
    return "`" + " ".join(text.replace("`", "'").split()) + "`"
