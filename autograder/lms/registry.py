"""Every LMS, and the questions about a download that are put to each in turn."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from autograder.lms.attempts import Folder, Found
from autograder.lms.blackboard import Blackboard
from autograder.lms.brightspace import Brightspace
from autograder.lms.canvas import Canvas
from autograder.lms.gradescope import Gradescope
from autograder.lms.lms_protocol import Children, GradeImporter, Lms, Named, NamedFiles
from autograder.lms.moodle import Moodle
from autograder.lms.nbgrader import Nbgrader
from autograder.lms.personal_names import Vocabulary

# In the order in which a name is tried. Canvas's pattern is the loosest.
ALL: tuple[Lms, ...] = (Blackboard(), Moodle(), Brightspace(), Gradescope(), Nbgrader(), Canvas())
IMPORTERS = {lms.name: lms for lms in ALL if isinstance(lms, GradeImporter)}
CLASS_FOLDERS = {lms.class_folder for lms in ALL} - {""}


def parse(name: str) -> Named | None:
    """What a file's or folder's name says, if any LMS could have given it."""
    return next((named for lms in ALL if (named := lms.parse(name))), None)


def holds_download(folder: Folder) -> bool:
    """Whether an LMS's download lies anywhere in the folder."""
    named = _by_lms({part for file in folder.files if not file.is_clutter for part in file.parts})
    return any(lms.made_download(folder, named[lms.name]) for lms in ALL)


def lookalikes(names: Iterable[str], words: Vocabulary) -> set[str]:
    """Of names found together, those that only look like an LMS's."""
    named = _by_lms(names)
    return {name for lms in ALL for name in lms.lookalikes(named[lms.name], words)}


def take_attempts(
    folder: Folder, children: Children, words: Vocabulary, ignored: set[str] | None = None
) -> Iterator[Found]:
    """Yield the attempts that an LMS made, and remove their files from `children`.

    `ignored` are the lookalikes, where more than this folder shows which they are.
    """
    for lms in ALL:
        yield from lms.take_listed(folder, children)
    if ignored is None:
        ignored = lookalikes(children, words)
    named = _by_lms([name for name in children if name not in ignored])
    for lms in ALL:
        groups: dict[tuple[str, str], NamedFiles] = defaultdict(dict)
        for name, each in named[lms.name].items():
            groups[each.id, each.attempt][name] = each, children.pop(name)
        yield from lms.attempts(folder, list(groups.values()))
    for lms in ALL:
        yield from lms.take_unnamed(folder, children, words)


def _by_lms(names: Iterable[str]) -> dict[str, dict[str, Named]]:
    found: dict[str, dict[str, Named]] = defaultdict(dict)
    for name in names:
        if named := parse(name):
            found[named.lms][name] = named
    return found
