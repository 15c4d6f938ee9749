"""Keeps compiled templates beside Python's own bytecode, as compiling costs more than a report."""

import sys
from contextlib import suppress
from hashlib import sha256
from importlib.util import cache_from_source
from pathlib import Path

import jinja2
from jinja2.bccache import Bucket


class CompiledTemplates(jinja2.FileSystemBytecodeCache):
    def __init__(self, *set_up_in: str) -> None:
        """`set_up_in` are the files that give the environment its options and filters.

        Jinja notices a changed template by itself, but not a change in how it is compiled.
        """
        code = b"".join(Path(each).read_bytes() for each in set_up_in)
        how = sha256(code + jinja2.__version__.encode()).hexdigest()
        super().__init__(str(Path(cache_from_source(set_up_in[0])).parent), f"%s.{how[:16]}.jinja")

    def dump_bytecode(self, bucket: Bucket) -> None:
        if not sys.dont_write_bytecode:
            with suppress(OSError):  # the package may be installed read-only
                super().dump_bytecode(bucket)
