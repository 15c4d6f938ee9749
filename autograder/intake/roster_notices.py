"""Naming each roster column that is not used, once for a gradebook."""

from autograder.gradebook import settings
from autograder.gradebook.database import Gradebook
from autograder.lms.roster import Roster
from autograder.lms.sheet import letters
from autograder.lms.unused_columns import unused_columns

MOST_NAMED = 20
LONGEST_HEADING = 60


def about_new_unused_columns(book: Gradebook, roster: Roster) -> list[str]:
    """Sentences for staff. Call it in the transaction that stores the roster."""
    name, plain, told = roster.sheet.path.name, [], []
    for heading, hint in unused_columns(roster):
        key = f"unused roster column {letters(heading) or heading}"
        if not settings.get(book, key):
            settings.put(book, key, "named")
            quoted = f"'{heading[:LONGEST_HEADING]}'"
            if hint:
                told.append(f"{name}: the column {quoted} is not used. {hint}")
            else:
                plain.append(quoted)
    if len(plain) == 1:
        told.append(f"{name}: the column {plain[0]} is not used.")
    elif plain:
        more = f" and {len(plain) - MOST_NAMED} more" if len(plain) > MOST_NAMED else ""
        told.append(f"{name}: these columns are not used: {', '.join(plain[:MOST_NAMED])}{more}.")
    return told
