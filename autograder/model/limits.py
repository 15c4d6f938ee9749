"""What one notebook may use, and which files may come with it.

`sandbox.host.watch_usage` and `sandbox.resource_limits` hold a notebook to its `Limits`.
"""

import re
from typing import Annotated

from msgspec import Meta

from autograder.model.records import Record

Seconds = Annotated[float, Meta(gt=0)]
Amount = Annotated[int, Meta(gt=0)]

MB = 1024 * 1024

# Of the files that are handed in beside one notebook.
MAX_FILES = 200
MAX_FILE_BYTES = 50 * MB  # of them all
NEVER_NEEDED = re.compile(r"\.(pdf|html?|docx?|pptx?|pyc)$", re.IGNORECASE)
SET_ASIDE = rf"{NEVER_NEEDED.pattern}|(^|/)\.|[\\:]"  # those, hidden files and unsafe names


class Limits(Record, frozen=True, forbid_unknown_fields=True):
    cell_seconds: Seconds = 30
    call_seconds: Seconds = 10
    notebook_seconds: Seconds = 300
    memory_mb: Amount = 2048
    disk_mb: Amount = 200
    processes: Amount = 64
    text_kb: Amount = 1024
