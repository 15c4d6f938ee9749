"""What released versions stored about an assignment still holds."""

from msgspec import msgpack

from autograder.formats.loading import load_assignment, unpack
from autograder.formats.otter.autograder_zip import OUR_PACKAGE


def test_an_assignment_is_packed_as_in_released_bundles(tiny_course):
    loaded = load_assignment(tiny_course, "tiny")
    packed = msgpack.encode(loaded)
    assert OUR_PACKAGE == "autograder-package.msgpack"
    assert msgpack.decode(packed)["type"] == "Package"
    assert unpack(packed) == loaded
