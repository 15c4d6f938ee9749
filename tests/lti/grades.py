"""A marked quiz, a linked stand-in LMS, and a sender whose clock the test turns."""

import time
from datetime import UTC, datetime
from functools import cache

from cryptography.hazmat.primitives import serialization as pem
from msgspec.structs import replace

from autograder.gradebook import accounts, assignments, lti_outbox, lti_platforms, lti_users
from autograder.gradebook.accounts import Role
from autograder.gradebook.lti_platforms import Link, Platform
from autograder.gradebook.lti_users import LtiUser, Member
from autograder.lms.lti.services import ServiceClient
from autograder.lms.lti.tool_key import ToolKey
from autograder.model.students import Student
from autograder.scoring import acts, ledger
from autograder.scoring.schedule import Timetable
from autograder.service.lti_sending import Sender
from tests.classroom import give, hand_in, make_run
from tests.lti.platform import rsa_key


@cache
def key():
    plain = pem.Encoding.PEM, pem.PrivateFormat.PKCS8, pem.NoEncryption()
    return ToolKey(rsa_key("tool").private_bytes(*plain).decode())


class Linked:
    """Student `s1` is the LMS's `u1`. A total is 3, and the mark for the written answer."""

    def __init__(self, book, lms, size=3):
        self.book, self.lms, self.now = book, lms, time.time() + 3600
        lms.tool_keys = {"keys": [key().jwk]}
        urls = lms.auth_url, lms.token_url, lms.keys_url
        platform = Platform(lms.issuer, lms.client_id, lms.deployment_id, *urls, lms.context_id)
        told = {"line_items_url": lms.line_items_url, "scopes": tuple(sorted(lms.scopes))}
        self.platform = lti_platforms.save(book, replace(platform, **told))
        self.client = ServiceClient(self.platform, key())
        for number in range(1, size + 1):
            self.add(number)

    def add(self, number, student=None):
        name, user = f"Student {number}", f"u{number}"
        hand_in(self.book, f"s{number}", make_run(written=f"Answer {number}."), name)
        student = student or Student(f"s{number}", name, {"username": f"s{number}"})
        account = accounts.add(self.book, Role.STUDENT, name, "", student)
        member = Member(user, name, role=Role.STUDENT)
        lti_users.save(self.book, self.platform, LtiUser(account.id, member))
        self.lms.enrol(user)

    def set_active(self, user, active):
        known = lti_users.get(self.book, self.platform, user)
        member = replace(known.member, active=active)
        lti_users.save(self.book, self.platform, replace(known, member=member))
        self.lms.enrol(user, status="Active" if active else "Inactive")

    def link(self, name="link1", maximum=6):
        """As if someone had opened it."""
        number = self.lms.link(name, "quiz", maximum)
        link = Link(self.platform.id, name, "quiz", self.lms.item_url(number), name)
        lti_platforms.save_link(self.book, link)
        return number

    def mark(self, **marks):
        for student, score in marks.items():
            give(self.book, student, "why", score=score)

    def decide(self, act, *arguments):
        assignment = assignments.load(self.book, "quiz")
        edit = act(Timetable.load(self.book, assignment), *arguments)
        ledger.make_edit(self.book, assignment, edit, "ana", "")

    def release(self):
        self.decide(acts.release, datetime.now(UTC))

    def take_back(self):
        self.decide(acts.take_back, datetime.now(UTC))

    def start(self, own_book):
        """A new sender, as after a restart. It has a connection of its own."""
        self.sender = Sender(own_book, lambda _: self.client, clock=lambda: self.now)

    def run(self, after=0):
        self.now += after
        assert any(not self.sender.step() for _ in range(30)), "the sender never rests"

    @property
    def troubled(self):
        return lti_outbox.progress(self.book, self.platform, "quiz").troubled

    @property
    def sends(self):
        return self.lms.requests.count("scores")
