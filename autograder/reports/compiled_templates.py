"""Keeps compiled templates beside Python's own bytecode, as compiling costs more than a report."""

import sys
from contextlib import suppress
from hashlib import sha256
from importlib.util import cache_from_source
from pathlib import Path

import jinja2
from jinja2.bccache import Bucket


class CompiledTemplates(jinja2.FileSystemBytecodeCache):
    def __init__(self, set_up_in: str) -> None:
        """`set_up_in` is the file that gives the environment its options and filters.

        Jinja notices a changed template by itself, but not a change in how it is compiled.
        """
        how = sha256(Path(set_up_in).read_bytes() + jinja2.__version__.encode()).hexdigest()
        super().__init__(str(Path(cache_from_source(set_up_in)).parent), f"%s.{how[:16]}.jinja")

    def dump_bytecode(self, bucket: Bucket) -> None:
        if not sys.dont_write_bytecode:
            with suppress(OSError):  # the package may be installed read-only
                super().dump_bytecode(bucket)
