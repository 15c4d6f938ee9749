"""What one notebook may use."""

from typing import Annotated

from msgspec import Meta

from autograder.model.records import Record

Seconds = Annotated[float, Meta(gt=0)]
Amount = Annotated[int, Meta(gt=0)]

MB = 1024 * 1024


class Limits(Record, frozen=True, forbid_unknown_fields=True):
    cell_seconds: Seconds = 30
    call_seconds: Seconds = 10
    notebook_seconds: Seconds = 300
    memory_mb: Amount = 2048
    disk_mb: Amount = 200
    processes: Amount = 64
    text_kb: Amount = 1024
