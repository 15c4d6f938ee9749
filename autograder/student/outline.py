"""What a student may know of an assignment. It is generated with the starter, and lies by it."""

from pathlib import Path

from autograder.records import Question, Record

FILE_NAME = ".grader.json"
PARTS = "parts"  # where a handout keeps the folders of the assignments that it includes
MAIN_NOTEBOOK = "__notebook__"  # in a zip of several notebooks, this file names the one to grade


class Outline(Record, frozen=True):
    name: str
    parts: tuple[str, ...]
    questions: tuple[Question, ...]  # without solutions and rubrics
    headings: tuple[str, ...]  # of the given text: a written answer ends at one
    starter: str  # `Notebook.code_digest` of the untouched starter

    def check_files(self, folder: Path) -> list[Path]:
        """Other parts lie inside a handout, and beside this one in a course."""
        others = folder / PARTS if (folder / PARTS / self.parts[-1]).is_dir() else folder.parent
        folders = [folder if part == self.name else others / part for part in self.parts]
        return [path for each in folders for path in sorted(each.glob("test_*.py"))]
