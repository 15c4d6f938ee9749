"""A notebook can send any bytes, and not only what `pack` writes."""

import pytest
from msgspec import msgpack

from autograder.checks.nb_fixture import Conversation, NoValue
from autograder.probe.link import Value
from autograder.probe.wire import Packed


class Forger:
    def __init__(self, doublings):
        node = ["shared", 1, ["list", 0]]
        for number in range(2, doublings + 2):
            node = ["shared", number, ["list", node, ["shared", number - 1, None]]]
        self.reply = Value(Packed(msgpack.encode(node), b""))

    def ask(self, request, on_callback):
        return self.reply


def test_a_few_bytes_cannot_stand_for_a_trillion_items():
    assert Conversation(Forger(1)).read("x") == [[0], [0]]
    with pytest.raises(NoValue, match="too large"):
        Conversation(Forger(40)).read("x")
