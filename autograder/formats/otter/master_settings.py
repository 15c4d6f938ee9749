"""The `# ASSIGNMENT CONFIG` cell of an Otter Assign master, and the files that it names."""

import json
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from autograder.formats.config import FILE_NAME, check_otter_keys
from autograder.formats.otter import private_api
from autograder.formats.otter.find_master import is_master
from autograder.formats.otter.manual_questions import without_solutions
from autograder.formats.otter.master_blocks import settings_in
from autograder.model.errors import Problem
from autograder.notebooks.code import libraries_imported

LISTS = ("files", "autograder_files", "student_files")


def configure(assign: private_api.OtterAssign, folder: Path, text: str) -> None:
    """Raises Problem, without the place."""
    known = private_api.assign_keys()
    layers = [settings_in(text, known)]
    if shared := layers[0].pop("config_file", None):
        path = nearby(folder, shared, "config_file")
        try:
            layers.insert(0, settings_in(path.read_text("utf-8-sig", "replace"), known))
        except Problem as problem:
            raise Problem(f"in {path}: {problem}") from problem
    for layer in layers:
        for key, value in layer.items():
            if value is None and key in (*LISTS, "plugins", "generate"):
                continue
            _check_shape(key, value)
            try:
                if key == "generate" and isinstance(value, dict):
                    options = settings_in(
                        json.dumps(value, default=str), private_api.config_types()
                    )
                    check_otter_keys(_that_change_grades(options))
                if key in known:
                    assign.settings.update({key: value})
                    json.dumps(assign.otter_config())  # some values fail only when they are used
            except Exception as error:
                raise Problem(f"correct `{key}`: {error.__cause__ or error}") from error
    if assign.settings.runs_on == "colab" and not assign.settings.tests.files:
        raise Problem("on Colab the tests must be files. Add `tests: {files: true}`.")
    if assign.otter_config().get("grade_from_log"):
        raise Problem("`grade_from_log` would trust the students' own pickled logs. Remove it.")


def _check_shape(key: str, value: object) -> None:
    is_names = isinstance(value, list) and all(isinstance(each, str) for each in value)
    if key in LISTS and not is_names:
        raise Problem(f"`{key}` must be a list of names, as in `{key}: [data.csv]`.")
    if key == "plugins" and not isinstance(value, list):
        raise Problem("`plugins` must be a list, as in `plugins: [module.Plugin]`.")
    if key == "seed" and value and not isinstance(value, dict):
        raise Problem(
            "`seed` takes `variable`, `autograder_value` and `student_value`. To seed every "
            "cell, write `generate: {seed: 42}`."
        )


def nearby(folder: Path, written: object, key: str) -> Path:
    """A file that several masters share may have moved with this one, or to the course's top."""
    name = Path(str(written)).name
    for path in (folder / str(written), folder / name, folder.parent / name):
        if path.is_file():
            return path
    if folder.parent.name == "solutions" and (path := folder.parent.parent / name).is_file():
        return path
    raise Problem(f"`{key}` names {written}, which is not there. Copy {name} into {folder}.")


def requirement_lines(folder: Path, settings: Any) -> list[str]:
    """Otter Generate takes a requirements.txt only where the master names one."""
    if isinstance(settings.requirements, list):
        return list(map(str, settings.requirements))
    if not settings.requirements:
        return []
    path = nearby(folder, settings.requirements, "requirements")
    return path.read_text("utf-8-sig", "replace").splitlines()


def listed_files(folder: Path, settings: Any, key: str) -> dict[str, bytes]:
    """By their path beside the notebook. What would give answers away is left out of a folder."""
    files: dict[str, bytes] = {}
    for written in getattr(settings, key):
        path = folder / written
        if Path(written).is_absolute() or ".." in Path(written).parts:
            raise Problem(f"`{key}` names {written}. Copy it into {folder}, and name it there.")
        if path.is_dir():
            files |= {f.relative_to(folder).as_posix(): f.read_bytes() for f in _contents(path)}
        elif not path.is_file():
            raise Problem(f"`{key}` names {written}, which is not there. Copy it into {folder}.")
        elif key == "files" and _gives_answers_away(path):
            raise Problem(
                f"`files` would hand out {written}, which holds solutions or hidden tests. "
                "Take it off the list."
            )
        else:
            files[Path(written).as_posix()] = path.read_bytes()
    return files


def imported_files(folder: Path, given: Iterable[str]) -> dict[str, bytes]:
    """The modules beside the master that the students' own cells import, listed or not."""
    found: list[Path] = []
    for module in sorted(libraries_imported(given)):
        if (file := folder / f"{module}.py").is_file() and not _gives_answers_away(file):
            found.append(file)
        elif (folder / module).is_dir() and module not in ("otter", "autograder", "tests"):
            found += (path for path in _contents(folder / module) if path.suffix == ".py")
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in found}


def _that_change_grades(options: dict[str, Any]) -> dict[str, Any]:
    keys = ("seed", "seed_variable", "points_possible", "score_threshold", "show_hidden")
    return {key: value for key, value in options.items() if key in keys}


def _contents(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        if path.name.startswith((".", "__pycache__")) or path.name == FILE_NAME:  # holds the seed
            continue
        if path.is_file() and not _gives_answers_away(path):
            yield path
        # Otter Assign writes its copy for the instructor into a folder of this name.
        elif path.is_dir() and not (path.name == "autograder" and (folder / "student").is_dir()):
            yield from _contents(path)


def _gives_answers_away(path: Path) -> bool:
    if path.suffix == ".ipynb":
        content = path.read_bytes()
        return is_master(path) or bool(without_solutions(content)) or _has_hidden_test(content)
    if path.suffix == ".zip":
        with suppress(zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
            return any(name.endswith((FILE_NAME, "run_autograder")) for name in archive.namelist())
    if path.suffix == ".py":
        return _has_hidden_test(path.read_bytes()) or _is_hidden_check(path)
    return path.name.endswith("-sol.pdf") or (path.name == "answers.md" and _is_at_top(path))


def _has_hidden_test(content: bytes) -> bool:
    in_ok_format = (b'"hidden": true', b"'hidden': True", b'"hidden": True')
    is_ok_test = b"suites" in content and any(each in content for each in in_ok_format)
    return is_ok_test or (b"test_case" in content and b"hidden=True" in content)


def _is_hidden_check(path: Path) -> bool:
    return path.match("test_*.py") and _is_at_top(path) and b"autograder" in path.read_bytes()


def _is_at_top(path: Path) -> bool:
    return path.parent.parent.name == "solutions"
