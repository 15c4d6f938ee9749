import os

import pytest

from autograder.service.workers.capacity import default_size


@pytest.mark.parametrize(
    ("membership", "files", "size"),
    [
        ("0::/job/step", {"job/step/cpu.max": "max 100000"}, 8),
        ("0::/job/step", {"job/cpu.max": "250000 100000"}, 3),
        ("0::/job/step", {"job/memory.max": str(2**31), "job/step/memory.max": "max"}, 2),
        ("3:cpu:/", {"cpu/cpu.cfs_quota_us": "50000", "cpu/cpu.cfs_period_us": "100000"}, 1),
        ("3:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 8),
        ("4:memory:/a", {"memory/a/memory.limit_in_bytes": "1000"}, 1),
    ],
)
def test_the_default_follows_what_the_process_is_allowed(
    tmp_path, monkeypatch, membership, files, size
):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(8))
    monkeypatch.setattr("psutil.virtual_memory", lambda: type("Memory", (), {"available": 2**40}))
    for name, text in (files | {"membership": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert default_size(tmp_path, tmp_path / "membership") == size
