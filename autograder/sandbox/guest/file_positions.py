"""A fork shares its place in each open file with the kernel, which must get its own back."""

import os
from contextlib import suppress

FIRST = 3
LONGEST_GAP = 16  # descriptors are given lowest first, and /proc is closed


def positions() -> dict[int, int]:
    found = {}
    descriptor = last = FIRST
    while descriptor <= last + LONGEST_GAP:
        with suppress(OSError):  # closed, or a socket or a pipe
            found[descriptor], last = os.lseek(descriptor, 0, os.SEEK_CUR), descriptor
        descriptor += 1
    return found


def go_back_to(places: dict[int, int]) -> None:
    for descriptor, position in places.items():
        with suppress(OSError):
            os.lseek(descriptor, position, os.SEEK_SET)
