"""A digest of all that a grade depends on besides the notebook."""

import sys
from hashlib import sha256
from pathlib import Path

from msgspec import msgpack
from msgspec.structs import replace

from autograder.course.package import Package

GRADING_CODE = ("checks", "grading", "notebooks", "sandbox", "workers")


def fingerprint(package: Package) -> str:
    # The late policy is applied to stored scores, so changing it needs no new run.
    graded = replace(package, assignment=replace(package.assignment, late={}))
    # A notebook may import any library, so installing one can change a grade.
    libraries = sorted(
        {found.name for path in sys.path for found in Path(path).glob("*.dist-info")}
    )
    described = (graded, sys.version_info[:2], libraries, code_digest())
    return sha256(msgpack.encode(described, order="deterministic")).hexdigest()


def code_digest() -> str:
    home = Path(__file__).parent
    sources = sorted(path for folder in GRADING_CODE for path in (home / folder).rglob("*.py"))
    return sha256(b"".join(map(Path.read_bytes, sources))).hexdigest()
