"""Faults that the person at the terminal can mend. They are shown without a traceback."""


class Problem(Exception):
    """Something needs staff. The message names the file, the cause and, where known, the fix."""

    exit_status = 1


class WrongCall(Problem):
    """The command cannot work with these arguments."""

    exit_status = 2
