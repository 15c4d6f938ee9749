"""Which of a student's files a notebook uses, as with `%run helpers.ipynb`."""

import re
from collections.abc import Sequence
from contextlib import suppress

from autograder.lms.attempts import File
from autograder.lms.personal_names import stem
from autograder.model.records import Notebook
from autograder.notebooks import code
from autograder.notebooks.reader import Unreadable, read_notebook

RUN_TARGET = re.compile(r"(?:-\w+\s+)*(?:[\"']([^\"']+)|(\S+))")  # in the line after %run
COPY_SUFFIX = re.compile(r"-\d{1,2}(?=(\.\w+)?$)")  # an LMS renames a second a.py to a-1.py
SIGN = re.compile(rb"%run|import_ipynb|ipynb\.fs|importnb")


def stems_run_by(notebook: Notebook) -> frozenset[str]:
    sources = [cell.source for cell in notebook.cells if cell.kind == "code"]
    if not SIGN.search("\n".join(sources).encode(errors="replace")):
        return frozenset()
    lines = (rest for source in sources for name, rest in code.magics(source) if name == "run")
    paths = [found[1] or found[2] for line in lines if (found := RUN_TARGET.match(line.strip()))]
    # With import_ipynb, ipynb.fs or importnb, a notebook is imported like a module.
    modules = (each.module for source in sources for each in code.imports(source))
    paths += [part for module in modules for part in module.split(".")[-2:]]
    return frozenset(stem(re.split(r"[/\\]", path)[-1]) for path in paths)


def is_among(file: File, stems: frozenset[str]) -> bool:
    """Whether `stems` names the file, which an LMS may have given a suffix such as `-1`."""
    name = stem(file.name)
    return name in stems or (bool(file.order) and COPY_SUFFIX.sub("", name) in stems)


def without_helpers(notebooks: Sequence[File]) -> list[File]:
    stems: frozenset[str] = frozenset()
    for file in notebooks:
        with suppress(Unreadable):
            if SIGN.search(content := file.read()):
                stems |= stems_run_by(read_notebook(content, file.name)) - {stem(file.name)}
    return [file for file in notebooks if not is_among(file, stems)]


def is_named_by(notebook: Notebook, file: File) -> bool:
    """Whether the notebook's code spells out the file's name."""
    spellings = {file.name, COPY_SUFFIX.sub("", file.name) if file.order else file.name}
    named = re.compile(rf"(?<![\w.-])(?:{'|'.join(map(re.escape, spellings))})(?!\w)")
    return any(named.search(cell.source) for cell in notebook.cells if cell.kind == "code")
