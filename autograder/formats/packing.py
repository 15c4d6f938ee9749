"""What the handout and the bundle share: our own source, requirements, and a repeatable zip."""

import io
import re
import sys
from collections.abc import Collection, Iterable, Mapping
from functools import cache
from importlib import metadata
from pathlib import Path, PurePosixPath
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from autograder.formats.protocol import LoadedAssignment
from autograder.notebooks.code import imports, libraries_imported

HOME = Path(__file__).parents[2]
REQUIREMENTS = "requirements.txt"
PIP_ONLY = re.compile(r"\s+(#|--).*|\s*\\$")  # a comment, an option or a backslash at the end


def own_source(*modules: str, without: Collection[str] = ()) -> dict[str, bytes]:
    """These modules of ours and all of ours that they import, each with its template, by path."""
    found: dict[str, bytes] = {}
    waiting = list(modules)
    while waiting:
        if (module := waiting.pop()) in without:
            continue
        parts = module.split(".")
        if parts[0] != "autograder":
            continue
        waiting.append(".".join(parts[:-1]))
        for path in (f"{'/'.join(parts)}.py", f"{'/'.join(parts)}/__init__.py"):
            if path not in found and (HOME / path).is_file():
                found[path] = (HOME / path).read_bytes()
                if (template := (HOME / path).with_suffix(".html")).is_file():
                    found[template.relative_to(HOME).as_posix()] = template.read_bytes()
                waiting += modules_imported(found[path].decode())
    return found


def modules_imported(source: str) -> list[str]:
    """With `a.b` for each `from a import b`, as that may be a module."""
    return [each.module for each in imports(source) if each.module]


def python_files(files: Mapping[str, bytes]) -> list[str]:
    return [text.decode("utf-8-sig", "replace") for p, text in files.items() if p.endswith(".py")]


def libraries(loaded: LoadedAssignment, sources: Iterable[str]) -> list[str]:
    """The distributions installed here that provide what this code imports."""
    local = {PurePosixPath(path).parts[0].removesuffix(".py") for path in loaded.data}
    tops = libraries_imported(sources) - sys.stdlib_module_names - local
    return sorted({each for top in tops - {"autograder"} for each in _providers().get(top, ())})


def requirements(loaded: LoadedAssignment, wanted: Iterable[str]) -> list[str]:
    """The author's own lines, and then each wanted library that they do not name."""
    lines = [
        line.strip()
        for line in loaded.required
        if line.strip() and not line.strip().startswith("#")
    ]
    for line in wanted:
        if _library(line) not in map(_library, lines):
            lines.append(line)
    return list(dict.fromkeys(lines))


def library_names(lines: Iterable[str]) -> list[str]:
    """What these requirements name. An option, a path or an address names nothing."""
    return sorted(set(filter(None, map(_library, lines))))


def zipped(files: Mapping[str, bytes]) -> bytes:
    """The same files always give the same bytes."""
    buffer = io.BytesIO()
    with ZipFile(buffer, "w") as archive:
        for path, content in sorted(files.items()):
            entry = ZipInfo(path)
            entry.external_attr = (0o100755 if content.startswith(b"#!") else 0o100644) << 16
            archive.writestr(entry, content, ZIP_DEFLATED)
    return buffer.getvalue()


def _library(line: str) -> str:
    """Empty for a line that only pip understands."""
    try:
        return canonicalize_name(Requirement(PIP_ONLY.sub("", line)).name)
    except InvalidRequirement:
        return ""


_providers = cache(metadata.packages_distributions)
