from types import SimpleNamespace

import pytest

from autograder.gradebook.database import open_gradebook
from autograder.model.errors import WrongCall


@pytest.mark.parametrize("kind", ["nfs4", "cifs", "fuse.sshfs", "9p"])
def test_a_shared_file_system_is_refused_by_name(tmp_path, monkeypatch, kind):
    kinds = {"/": "ext4", str(tmp_path): kind, str(tmp_path / "local"): "xfs"}
    opts = "rw,subvol=/remote-work"
    mounts = [SimpleNamespace(mountpoint=at, fstype=fs, opts=opts) for at, fs in kinds.items()]
    monkeypatch.setattr("psutil.disk_partitions", lambda all: mounts)
    with pytest.raises(WrongCall, match=kind), open_gradebook(tmp_path / "out", create=True):
        pass
    assert not (tmp_path / "out").exists()
    with open_gradebook(tmp_path / "local/out", create=True):
        assert (tmp_path / "local/out/gradebook.sqlite").exists()
