"""Makes a course folder, or a new assignment in one. Nothing that exists is overwritten."""

import json
import re
import secrets
import shutil
from pathlib import Path

from autograder.formats.config import FILE_NAME
from autograder.formats.native.course import HIDDEN, PUBLIC, shipped_course
from autograder.model.errors import WrongCall
from autograder.model.files import write_whole

TEMPLATE = Path(__file__).with_name("template")
IGNORED = "# Students' work and grades\n/grading/\n\n/dist/\n__pycache__/\n.ipynb_checkpoints/\n"


def make_course(root: Path) -> None:
    _refuse_existing(root / PUBLIC, root / HIDDEN, root / FILE_NAME)
    clutter = shutil.ignore_patterns("__pycache__", ".ipynb_checkpoints")
    for side in (PUBLIC, HIDDEN):
        shutil.copytree(shipped_course() / side, root / side, ignore=clutter)
    config = json.loads((shipped_course() / FILE_NAME).read_bytes())
    config["seed"] = secrets.randbelow(10**9)  # the shipped one is published
    write_whole(root / FILE_NAME, f"{json.dumps(config, indent=2)}\n".encode())
    if not (root / ".gitignore").exists():
        write_whole(root / ".gitignore", IGNORED.encode())


def make_assignment(root: Path, name: str) -> list[Path]:
    if not (root / FILE_NAME).exists():
        raise WrongCall(f"There is no {FILE_NAME} here. Make a course with `autograder init DIR`.")
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,59}", name):
        raise WrongCall(f"'{name}' will be a file name. Use letters, digits, _ and -, as in lab_2.")
    public, hidden = root / PUBLIC / name, root / HIDDEN / name
    _refuse_existing(public, hidden)
    templates = {
        hidden / f"{name}.ipynb": "master.ipynb",
        public / f"test_{name}.py": "public.py.txt",
        hidden / f"test_{name}_hidden.py": "hidden.py.txt",
        hidden / "answers.md": "answers.md",
    }
    for path, template in templates.items():
        write_whole(path, (TEMPLATE / template).read_bytes().replace(b"NAME", name.encode()))
    from autograder.formats.native.starter import refresh_starter  # otter takes a second to load

    refresh_starter(root, name)
    return list(templates)


def _refuse_existing(*paths: Path) -> None:
    for path in filter(Path.exists, paths):
        raise WrongCall(f"{path} exists already, so nothing was written. Choose another name.")
