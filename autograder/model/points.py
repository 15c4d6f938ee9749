"""How points are rounded and spelt."""

DIGITS = 5  # as in otter's results.json


def number(points: float | None) -> str:
    """Points as every output spells them. No score is empty, and 0 is a score."""
    return "" if points is None else f"{points + 0.0:.{DIGITS}f}".rstrip("0").rstrip(".")


def signed(points: float) -> str:
    return "+" * (points > 0) + number(points)
