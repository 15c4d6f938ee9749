"""nbgrader: its course folder's submitted/, and its exchange's inbox."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

from autograder.lms.attempts import Attempt, Folder, Found
from autograder.lms.lms_protocol import Children, Lms, Named, order_of, time_or_none
from autograder.lms.personal_names import Vocabulary, is_notebook
from autograder.model.students import Stray, Student
from autograder.model.times import read_time
from autograder.notebooks.reader import Unreadable

INBOX_NAME = re.compile(r"(?P<id>[^+]+)\+[^+]+\+(?P<time>[0-9]{4}-[^+]+)(?:\+[^+]*)?")
OTHER_STEPS = {"source", "release", "autograded", "feedback"}
TIMESTAMP = "timestamp.txt"


class Nbgrader(Lms):
    name, id_kind = "nbgrader", "username"
    class_folder = "submitted"

    def parse(self, name: str) -> Named | None:
        if not (found := INBOX_NAME.fullmatch(name)):
            return None
        return Named(
            self.name, found["id"], attempt=found["time"], time=time_or_none(found["time"])
        )

    def made_download(self, folder: Folder, named: Mapping[str, Named]) -> bool:
        tops = {folder.name, *(file.parts[0] for file in folder.files)}
        return bool(named) or (
            self.class_folder in tops and any(len(file.parts) > 2 for file in folder.files)
        )

    def take_listed(self, folder: Folder, children: Children) -> Iterator[Stray]:
        if self.class_folder in children:
            for step in sorted(OTHER_STEPS & children.keys()):
                del children[step]
                yield Stray(folder.show(step), "is nbgrader's own, and only submitted/ is read")

    def take_unnamed(
        self, folder: Folder, children: Children, words: Vocabulary
    ) -> Iterator[Found]:
        """A student's folder holds one for each assignment, maybe under another name."""
        stamped = any(f.parts[2:] == (TIMESTAMP,) for files in children.values() for f in files)
        if not stamped and folder.name != self.class_folder:
            return
        trees = {
            student: {
                file.parts[1] for file in files if len(file.parts) > 2 and not file.is_clutter
            }
            for student, files in children.items()
            if not any(len(file.parts) <= 2 and is_notebook(file.name) for file in files)
        }
        named_here = any(words.is_assignment(name) for tree in trees.values() for name in tree)
        for student, tree in trees.items():
            if not tree:
                continue
            home = folder.child(student, children.pop(student))
            for file in home.files:
                if len(file.parts) == 1 and not file.is_clutter:
                    yield home.stray(file, "is in no assignment's folder")
            for name in sorted(tree):
                if named_here and not words.is_assignment(name):
                    yield Stray(home.show(name), "is for another assignment")
                    continue
                inside = home.child(name, [file for file in home.files if file.parts[0] == name])
                time = None
                for file in inside.files:
                    if file.parts == (TIMESTAMP,):
                        try:
                            time = read_time(file.read()[:100].decode("utf-8-sig"))
                        except (ValueError, Unreadable) as error:
                            yield inside.stray(file, f"gives no time: {error}")
                inside = replace(inside, files=[f for f in inside.files if f.parts != (TIMESTAMP,)])
                owner = Student(student, ids={"username": student})
                yield Attempt(inside, [owner], self.name, time, order=order_of(time))
