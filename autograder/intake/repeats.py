"""Old work in a new place: a student who went back to it, or an old folder given again."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path

from autograder.model.students import Sighting, Submission

HandedIn = Mapping[str, Mapping[int, Submission]]


class Repeats:
    """Remembers what was stored before a call, to compare with what is stored after it."""

    def __init__(self, handed_in: HandedIn) -> None:
        self.before = {owner: dict(rows) for owner, rows in handed_in.items()}

    def returns(self, after: HandedIn) -> Iterator[tuple[str, int, str]]:
        """The owner, row and new place of each earlier attempt that was handed in once more."""
        repeats = [
            (owner, row, stored, sighting)
            for owner, rows in self.before.items()
            if len(rows) > 1
            for row, stored in rows.items()
            for sighting in after[owner][row].sightings
            # Where the LMS numbers its attempts, that decides.
            if not sighting.order and all(old.place != sighting.place for old in stored.sightings)
        ]
        if not repeats:
            return
        then, now = _by_folder(self.before), _by_folder(after)
        for owner, row, stored, new in repeats:
            if not any(
                _was_moved(stored, old, new) or _is_copy(then[_folder(old)], now[_folder(new)])
                for old in stored.sightings
            ):
                yield owner, row, new.place


def _folder(sighting: Sighting) -> str:
    return sighting.place.rpartition("/")[0]


def _by_folder(handed_in: HandedIn) -> dict[str, dict[str, int]]:
    """For each folder, the row that each owner has there."""
    folders: dict[str, dict[str, int]] = defaultdict(dict)
    for owner, rows in handed_in.items():
        for row, stored in rows.items():
            for sighting in stored.sightings:
                folders[_folder(sighting)][owner] = row
    return folders


def _was_moved(stored: Submission, old: Sighting, new: Sighting) -> bool:
    """Moving a file keeps its time, and leaves nothing behind."""
    place = Path(_folder(old) if stored.lms else old.place)
    remains = place.exists() or any(parent.is_file() for parent in place.parents)  # in a zip
    return not remains and old.modified in (0, new.modified)


def _is_copy(old: Mapping[str, int], new: Mapping[str, int]) -> bool:
    """Whether most of the old folder's students are in the new one, all with the same work."""
    shared = old.keys() & new.keys()
    return len(shared) > max(1, len(old) / 2) and all(old[key] == new[key] for key in shared)
