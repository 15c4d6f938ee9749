"""Which of a student's notebooks are run by another, as with `%run helpers.ipynb`."""

import re
from collections.abc import Sequence
from contextlib import suppress

from autograder.lms.attempts import File
from autograder.lms.personal_names import stem
from autograder.model.records import Notebook
from autograder.notebooks.reader import Unreadable, read_notebook

RUN = re.compile(r"^[ \t]*%run[ \t]+(?:-\w+[ \t]+)*(?:[\"']([^\"'\n]+)|(\S+))", re.MULTILINE)
# With import_ipynb, ipynb.fs or importnb, a notebook is imported like a module.
IMPORT = re.compile(r"^[ \t]*(?:from|import)[ \t]+(?:\w+\.)*(\w+)", re.MULTILINE)
SIGN = re.compile(rb"%run|import_ipynb|ipynb\.fs|importnb")


def stems_run_by(notebook: Notebook) -> frozenset[str]:
    code = "\n".join(cell.source for cell in notebook.cells if cell.kind == "code")
    if not SIGN.search(code.encode(errors="replace")):
        return frozenset()
    paths = ["".join(spellings) for spellings in RUN.findall(code)] + IMPORT.findall(code)
    return frozenset(stem(re.split(r"[/\\]", path)[-1]) for path in paths)


def is_among(file: File, stems: frozenset[str]) -> bool:
    """Whether `stems` names the file, which Canvas may have given a suffix such as `-1`."""
    name = stem(file.name)
    return name in stems or (bool(file.order) and re.sub(r"-\d{1,2}$", "", name) in stems)


def without_helpers(notebooks: Sequence[File]) -> list[File]:
    stems: frozenset[str] = frozenset()
    for file in notebooks:
        with suppress(Unreadable):
            if SIGN.search(content := file.read()):
                stems |= stems_run_by(read_notebook(content, file.name)) - {stem(file.name)}
    return [file for file in notebooks if not is_among(file, stems)]
