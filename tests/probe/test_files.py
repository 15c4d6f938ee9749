import pytest

from autograder.probe.files import Folder


@pytest.mark.parametrize("name", ["soft", "hard", "folder/a"])
def test_linked_data_crosses_and_cannot_be_changed(tmp_path, name):
    data, own = tmp_path / "data", tmp_path / "own"
    data.mkdir()
    own.mkdir()
    (data / "a").write_bytes(b"4")
    (own / "soft").symlink_to(data / "a")
    (own / "hard").hardlink_to(data / "a")
    (own / "folder").symlink_to(data)
    folder = Folder(own)
    assert folder.changes()[name] == b"4"
    folder.apply({name: b"9", "folder/new": b""})
    assert (own / name).read_bytes() == b"9" and not folder.changes()
    assert {path.name: path.read_bytes() for path in data.iterdir()} == {"a": b"4"}
