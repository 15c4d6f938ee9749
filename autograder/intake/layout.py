"""Sorting the files that were given into each student's attempts, whatever the layout."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from autograder.intake import helper_notebooks, sources
from autograder.intake.choose_notebook import MAX_NOTEBOOKS
from autograder.lms import registry
from autograder.lms.attempts import CLUTTER, FEEDBACK_ZIP, Attempt, File, Folder, Found, text_name
from autograder.lms.personal_names import Vocabulary, is_notebook, stem, suggests_many_students
from autograder.model.errors import WrongCall
from autograder.model.students import Stray, Student
from autograder.notebooks.reader import Unreadable, read_notebook
from autograder.selfcheck.outline import MAIN_NOTEBOOK

MAX_NESTED_ZIPS = 2
MOST_NOTEBOOK_NAMES = 3  # one student seldom has more notebooks with unrelated names
OTTER_EXPORT_MARK = "__zip_filename__"
NOT_STUDENTS = {"data", "images", "figures", "tests", "feedback", "results"}


@dataclass(frozen=True)
class Finder:
    words: Vocabulary
    scripts: bool
    # Among the files that were given one by one, the names that only look like an LMS's.
    lookalikes: set[str] = field(default_factory=set)

    def find(self, path: Path, *, one_of_many: bool = False) -> Iterator[Found]:
        """A zip stays open only while its attempts are being yielded, so read each at once."""
        if not path.exists():
            raise WrongCall(f"{path} does not exist.")
        whole = Path(os.path.normpath(path.absolute()))
        name = text_name(whole.name)
        parent = Folder(text_name(str(whole.parent)), text_name(str(path.parent)))
        if not path.is_dir():
            file = sources.disk_file(path, (name,), path.stat())
            yield from self._given_file(parent, file, one_of_many)
            return
        files = list(sources.list_folder(path))
        folder = Folder(f"{parent.place}/{name}", text_name(str(path)), files)
        named = registry.parse(name)
        if (named and not named.rest) or parent.name in registry.CLASS_FOLDERS:
            yield from self._sort(parent.holding(name, files), alone=False)
        elif self._is_given_student(folder, one_of_many):
            yield _student(folder, name)
        else:
            yield from self._sort(folder, alone=True)

    def _given_file(self, parent: Folder, file: File, one_of_many: bool) -> Iterator[Found]:
        named = registry.parse(parent.name)
        if named and not named.rest:
            above = Folder(parent.place.rpartition("/")[0], parent.shown.rpartition("/")[0])
            yield from self._sort(above.holding(parent.name, [file]), alone=False)
        elif self._is_work(file) or registry.parse(file.name):
            folder = Folder(parent.place, parent.shown, [file])
            yield from self._sort(folder, not one_of_many, self.lookalikes)
        else:
            yield parent.stray(file, "is not a notebook or a zip")

    def _is_given_student(self, folder: Folder, one_of_many: bool) -> bool:
        """`grade lab ann/` where it holds `lab.ipynb`, and not a class of loose notebooks."""
        work = [file for file in folder.files if self._is_work(file)]
        if not work or suggests_many_students(folder.name) or not self.words.personal(folder.name):
            return False
        if any(file.path == MAIN_NOTEBOOK for file in folder.files):
            return True  # an export of ours, unpacked
        if len(loose := [file for file in work if not file.is_zip]) == 1:
            work = [file for file in work if not (file.is_zip and _is_data_of(loose[0], file))]
        return self._one_runs_the_rest(folder) or (
            (one_of_many or len(work) == 1)
            and any(len(f.parts) == 1 and self.words.is_assignment(f.name) for f in work)
            and not any(self.words.personal(file.parts[0]) for file in work)
        )

    def _sort(
        self, folder: Folder, alone: bool, lookalikes: set[str] | None = None
    ) -> Iterator[Found]:
        """A folder that holds a class. `alone` means that no classmates lie beside it."""
        for name in {n for f in folder.files for n in f.parts[:1] if CLUTTER.fullmatch(n)}:
            yield Stray(f"{folder.shown}/{name}", sources.CLUTTER_REASON)
        children: dict[str, list[File]] = defaultdict(list)
        for file in folder.files:
            if not CLUTTER.fullmatch(file.parts[0]):
                children[file.parts[0]].append(file)
        yield from registry.take_attempts(folder, children, self.words, lookalikes)

        with_work = {name for name, files in children.items() if any(map(self._is_work, files))}
        loose = sum(len(children[name][0].parts) == 1 for name in with_work)
        folder_each = len(with_work) > 2 * loose
        for name, files in children.items():
            only = alone and len(with_work) == 1
            if len(files[0].parts) > 1:
                child = folder.child(name, files)
                if name in with_work and self._holds_class(child, only):
                    yield from self._sort(child, alone=True)
                elif name in with_work or (folder_each and name.lower() not in NOT_STUDENTS):
                    yield _student(child, name)
                else:
                    yield Stray(child.shown, "is a folder that holds no notebook")
            elif name not in with_work:
                yield folder.stray(files[0], "is not a notebook, and belongs to no student")
            elif files[0].is_zip:
                yield from self._sort_zip(folder, files[0], only)
            else:
                yield _student(folder.child(name, files, levels=0), stem(name))

    def _sort_zip(self, folder: Folder, file: File, alone: bool) -> Iterator[Found]:
        whole = _student(folder.child(file.name, [file], levels=0), stem(file.name))
        if folder.zips >= MAX_NESTED_ZIPS:
            yield whole
            return
        try:
            with sources.open_zip(file) as files:
                inside = folder.child(file.name, files, levels=0, zipped=True)
                if self._holds_class(inside, alone):
                    yield from self._sort(inside, alone=True)
                    return
        except Unreadable as error:
            if suggests_many_students(file.name) or (alone and not folder.zips):
                yield folder.stray(file, f"was refused: it {error.cause}")
                return
        yield whole

    def _holds_class(self, folder: Folder, alone: bool) -> bool:
        """Whether a folder or zip holds several people's work, rather than one student's."""
        if any(file.path in (OTTER_EXPORT_MARK, MAIN_NOTEBOOK) for file in folder.files):
            return False
        if registry.holds_download(folder):
            return True
        return self._names_a_class(folder, alone) and not self._one_runs_the_rest(folder)

    def _one_runs_the_rest(self, folder: Folder) -> bool:
        """Whether the folder holds one student's notebook and its helpers, whatever their names."""
        work = [file for file in folder.files if self._is_work(file)]
        if not 1 < len(work) <= MAX_NOTEBOOKS or suggests_many_students(stem(folder.name)):
            return False
        notebooks = [file for file in work if is_notebook(file.name)]
        mains = helper_notebooks.without_helpers(notebooks)
        if len(mains) == len(notebooks) or registry.holds_download(folder):
            return False
        # Further in, they are the work of a student whom that inner folder names.
        at_top = all(len(file.parts) == 1 for file in mains)
        return at_top and len({self.words.personal(file.name) for file in mains}) == 1

    def _names_a_class(self, folder: Folder, alone: bool) -> bool:
        work = [file for file in folder.files if self._is_work(file)]
        tops = {file.parts[0] for file in work}
        folders = {file.parts[0] for file in work if len(file.parts) > 1 or file.is_zip}
        people = set(map(self.words.personal, tops)) - {""}
        named_folders = sum(bool(self.words.personal(name)) for name in folders)
        if len(people) > MOST_NOTEBOOK_NAMES:
            return True
        if suggests_many_students(stem(folder.name)) and (people or (alone and len(tops) > 1)):
            return True
        if any(map(self.words.is_assignment, tops - folders)):
            return False
        if not alone:
            return named_folders > 1 and tops == folders
        if len(tops) == 1 and folders and not people:  # a wrapper, such as lab/ in lab.zip
            inner = [file for file in folder.files if file.parts[0] in tops]
            return self._holds_class(folder.child(min(tops), inner), alone)
        return named_folders > 0 or len(people) > 1 or len(tops) > MOST_NOTEBOOK_NAMES

    def _is_work(self, file: File) -> bool:
        script = self.scripts and file.name.lower().endswith(".py")
        wanted = is_notebook(file.name) or file.is_zip or script
        exported = len(file.parts) == 1 and file.name.endswith(FEEDBACK_ZIP)
        return wanted and not (exported or file.is_clutter or file.refusal == sources.ESCAPES)


def _is_data_of(notebook: File, file: File) -> bool:
    """Whether a zip beside a notebook is its data, rather than a classmate's work."""
    try:
        if helper_notebooks.is_named_by(read_notebook(notebook.read(), notebook.name), file):
            return True
        with sources.open_zip(file) as members:
            may_be_work = (is_notebook(member.name) or member.is_zip for member in members)
            return is_notebook(notebook.name) and not any(may_be_work)
    except Unreadable:
        return False


def _student(folder: Folder, name: str) -> Attempt:
    return Attempt(folder, [Student(name, ids={"id": name})])


def clashing(paths: Sequence[Path]) -> set[str]:
    """Names that several of the given paths share, so that none of them may claim it."""
    counts = Counter(text_name(stem(path.name)) for path in {p.absolute() for p in paths})
    return {name for name, count in counts.items() if count > 1}
