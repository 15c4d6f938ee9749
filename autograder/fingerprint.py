"""A digest of all that a grade depends on besides the notebook."""

import sys
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path

from msgspec import msgpack
from msgspec.structs import replace

from autograder.course.otter_zip import OtterPackage
from autograder.course.package import Package

GRADING_CODE = ("checks", "grading", "notebooks", "sandbox", "workers")
LIBRARIES = (
    *("numpy", "scipy", "pandas", "scikit-learn", "matplotlib"),
    *("ipython", "pytest", "otter-grader", "msgspec"),
)


def fingerprint(package: Package | OtterPackage) -> str:
    # The late policy is applied to stored scores, so changing it needs no new run.
    graded = replace(package, assignment=replace(package.assignment, late={}))
    # A notebook may import any library, so installing one can change a grade.
    libraries = sorted(
        {found.name for path in sys.path for found in Path(path).glob("*.dist-info")}
    )
    described = (graded, sys.version_info[:2], libraries, code_digest())
    return sha256(msgpack.encode(described, order="deterministic")).hexdigest()


def versions() -> dict[str, str]:
    """What must be the same on every machine that grades one class."""
    python = "{}.{}".format(*sys.version_info)
    return {"Python": python, "autograder": code_digest()[:12]} | {n: version(n) for n in LIBRARIES}


def code_digest() -> str:
    home = Path(__file__).parent
    sources = sorted(path for folder in GRADING_CODE for path in (home / folder).rglob("*.py"))
    return sha256(b"".join(map(Path.read_bytes, sources))).hexdigest()
