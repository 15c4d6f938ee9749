"""The people of an LMS course, as a launch or the Names and Roles service describes them."""

import html
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any
from urllib.parse import urlencode, urlsplit

import msgspec
from msgspec.structs import replace

from autograder.gradebook.accounts import Role
from autograder.gradebook.lti_platforms import Platform
from autograder.gradebook.lti_users import Member
from autograder.lms.lti.services import BadReply, Refused, ServiceClient
from autograder.model.sections import joined

__all__ = ["CUSTOM_PARAMETERS", "SCOPE", "Member", "from_launch", "read_all", "role_of"]

SCOPE = "https://purl.imsglobal.org/spec/lti-nrps/scope/contextmembership.readonly"
MEDIA_TYPE = "application/vnd.ims.lti-nrps.v2.membershipcontainer+json"
CLAIM = "https://purl.imsglobal.org/spec/lti/claim/"
TEST_USER = "http://purl.imsglobal.org/vocab/lti/system/person#TestUser"
# Canvas tells these only to a tool that asks for them.
CUSTOM_PARAMETERS = {
    "canvas_user_id": "$Canvas.user.id",
    "canvas_login_id": "$Canvas.user.loginId",
    "canvas_sections": "$com.instructure.User.sectionNames",
}
CONTEXT_ROLE = re.compile(
    r"(?:http://purl\.imsglobal\.org/vocab/lis/v2/membership[#/]|urn:lti:role:ims/lis/)?"
    r"(\w+)(?:[#/](\w+))?"
)


class _Context(msgspec.Struct):
    id: str | int | None = None


class _Page(msgspec.Struct):
    members: list[dict[str, Any]]
    context: _Context | None = None


def role_of(roles: Iterable[str]) -> Role | None:
    """Only roles in the course count. Canvas sends Instructor along with a TA's sub-role."""
    held = [fit.groups("") for each in roles if (fit := CONTEXT_ROLE.fullmatch(each.strip()))]
    teaching = {sub for main, sub in held if main == "Instructor"}
    if "PrimaryInstructor" in teaching:
        return Role.INSTRUCTOR
    assists = any(name.startswith("TeachingAssistant") for pair in held for name in pair)
    if assists or "Grader" in teaching:
        return Role.TA
    if teaching:
        return Role.INSTRUCTOR
    return Role.STUDENT if any(main == "Learner" for main, _ in held) else None


def from_launch(claims: Mapping[str, Any]) -> Member:
    """`user_id` is empty for a visitor whom the LMS has not signed in."""
    described = {
        **claims,
        "user_id": claims.get("sub"),
        "roles": claims.get(f"{CLAIM}roles"),
        "status": "Active",
        "lis_person_sourcedid": _mapping(claims.get(f"{CLAIM}lis")).get("person_sourcedid"),
        "ext_user_username": _mapping(claims.get(f"{CLAIM}ext")).get("user_username"),
    }
    return _member(described, _mapping(claims.get(f"{CLAIM}custom")))


def read_all(client: ServiceClient, platform: Platform) -> list[Member]:
    """Everyone in the linked course, or a `ServiceError`: never a part of them."""
    if platform.product == "canvas":
        # Only a roster for a link has Canvas's user ids. The course's own id leaves nobody out.
        parts = urlsplit(platform.members_url)
        query = "&".join(filter(None, [parts.query, urlencode({"rlid": platform.context_id})]))
        with suppress(Refused):
            return _read(client, platform, parts._replace(query=query).geturl())
    return _read(client, platform, platform.members_url)


def _read(client: ServiceClient, platform: Platform, url: str) -> list[Member]:
    found: dict[str, Member] = {}
    for reply in client.pages(url, SCOPE, MEDIA_TYPE):
        page = reply.parsed(_Page)
        if page.context and _text(page.context.id) not in ("", platform.context_id):
            raise BadReply("The LMS gave the roster of another course.")
        for described in page.members:
            messages = described.get("message")
            message = messages[0] if isinstance(messages, list) and messages else messages
            member = _member(described, _mapping(_mapping(message).get(f"{CLAIM}custom")))
            if not (member.user_id and isinstance(described.get("roles"), list)):
                raise BadReply("The LMS's roster has a member without a user id or roles.")
            found[member.user_id] = max(found.get(member.user_id, member), member, key=_rank)
    if not found:
        raise BadReply("The LMS's roster lists nobody, not even an instructor.")
    return list(found.values())


def _rank(member: Member) -> tuple[bool, int]:
    """Someone with several enrolments may be listed once for each."""
    return member.active, [None, *Role].index(member.role)


def _member(described: Mapping[str, Any], custom: Mapping[str, Any]) -> Member:
    listed = described.get("roles")
    roles = [each for each in listed if isinstance(each, str)] if isinstance(listed, list) else []
    parts = (_text(described.get(part)) for part in ("given_name", "family_name"))
    email = _text(described.get("email"))
    ids = {
        "canvas": _text(custom.get("canvas_user_id")),
        "username": _text(described.get("ext_user_username"))
        or _text(custom.get("canvas_login_id")),
        "sis": _text(described.get("lis_person_sourcedid")),
    }
    user_id = described.get("user_id")
    member = Member(
        str(user_id) if type(user_id) in (str, int) else "",
        html.unescape(_text(described.get("name")) or " ".join(filter(None, parts))),  # Moodle
        email if "@" in email else "",
        {kind: value for kind, value in ids.items() if value},
        role_of(roles),
        active=_text(described.get("status")).casefold() in ("", "active"),
        is_test=TEST_USER in roles,
    )
    with suppress(msgspec.DecodeError):
        names = msgspec.json.decode(_text(custom.get("canvas_sections")), type=list[str])
        member = replace(member, section=joined(names))
    return member


def _text(value: object) -> str:
    """An LMS sends a variable that it cannot fill in as it was typed: `$Person.sourcedId`."""
    text = " ".join(str(value).split()) if type(value) in (str, int) else ""
    return "" if text.startswith("$") else text[:500].encode(errors="replace").decode()


def _mapping(value: object) -> Mapping[str, Any]:
    return value if isinstance(value, dict) else {}
