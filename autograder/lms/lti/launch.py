"""A launch: the request that asks a platform for an id token, and the checks of that token."""

import time
from contextlib import suppress
from typing import Any
from urllib.parse import urlencode, urlsplit

import jwt
import msgspec
from msgspec import Struct, field

from autograder.gradebook.lti_platforms import Platform
from autograder.lms.lti.platform_keys import PlatformKeys
from autograder.lms.lti.services import is_safe_address
from autograder.model.errors import Problem

LTI = "https://purl.imsglobal.org/spec/lti/claim/"
DEEP_LINKING = "https://purl.imsglobal.org/spec/lti-dl/claim/"
RESOURCE_LINK_REQUEST, DEEP_LINKING_REQUEST = "LtiResourceLinkRequest", "LtiDeepLinkingRequest"
LEEWAY = 30  # seconds by which the platform's clock may differ from ours
AGAIN = "Open it again from the LMS."
CLOCKS = "If it happens again, the clock of this server or of the LMS is wrong."


class LaunchRefused(Problem):
    """The message gives the cause, to whoever launched."""


class Titled(Struct, frozen=True):
    id: str = ""
    title: str | None = None


class Grades(Struct, frozen=True):
    scope: tuple[str, ...] | None = None
    lineitems: str | None = None
    lineitem: str | None = None


class Roster(Struct, frozen=True):
    context_memberships_url: str | None = None


class Product(Struct, frozen=True):
    product_family_code: str | None = None


class DeepLinkSettings(Struct, frozen=True):
    deep_link_return_url: str
    accept_types: tuple[str, ...]
    accept_lineitem: bool = True
    data: Any = None


class Launch(Struct, frozen=True):
    """The claims of an id token that has passed `verified`."""

    sub: str = ""
    name: str | None = None
    version: str = field(default="", name=f"{LTI}version")
    message_type: str = field(default="", name=f"{LTI}message_type")
    deployment_id: str = field(default="", name=f"{LTI}deployment_id")
    context: Titled = field(default=Titled(), name=f"{LTI}context")
    resource_link: Titled = field(default=Titled(), name=f"{LTI}resource_link")
    custom: dict[str, Any] = field(default={}, name=f"{LTI}custom")
    product: Product = field(default=Product(), name=f"{LTI}tool_platform")
    grades: Grades = field(
        default=Grades(), name="https://purl.imsglobal.org/spec/lti-ags/claim/endpoint"
    )
    roster: Roster = field(
        default=Roster(), name="https://purl.imsglobal.org/spec/lti-nrps/claim/namesroleservice"
    )
    deep_link: DeepLinkSettings | None = field(
        default=None, name=f"{DEEP_LINKING}deep_linking_settings"
    )
    claims: dict[str, Any] = {}  # all of them, as they came

    @property
    def is_deep_link(self) -> bool:
        return self.message_type == DEEP_LINKING_REQUEST

    @property
    def assignment(self) -> str:
        return str(self.custom.get("assignment") or "").strip()


def authorization_url(
    platform: Platform, redirect_uri: str, hints: dict[str, str], state: str, nonce: str
) -> str:
    asked = {
        "scope": "openid",
        "response_type": "id_token",
        "response_mode": "form_post",
        "prompt": "none",
        "client_id": platform.client_id,
        "redirect_uri": redirect_uri,
        "state": state,
        "nonce": nonce,
    }
    parts = urlsplit(platform.auth_url)
    query = "&".join(filter(None, [parts.query, urlencode(asked | hints)]))
    return parts._replace(query=query).geturl()


def verified(token: str, platform: Platform, nonce: str, keys: PlatformKeys) -> Launch:
    """The caller checks the course, and uses the nonce up. Without keys: `ServiceError`."""
    claims = _signed_claims(token, platform, keys)
    _check_token(claims, platform, nonce)
    # Canvas sends null, and PHP an empty list, for a claim with nothing in it.
    given = {name: value for name, value in claims.items() if value not in (None, [])}
    try:
        launch = msgspec.convert(given | {"claims": claims}, Launch, strict=False)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise LaunchRefused(f"The LMS's token is not a proper LTI launch: {error}.") from error
    _check_message(launch, platform)
    return launch


def _signed_claims(token: str, platform: Platform, keys: PlatformKeys) -> dict[str, Any]:
    try:
        header = jwt.get_unverified_header(token)
        if header.get("alg") != "RS256":
            raise LaunchRefused("The token is not signed with RS256, the algorithm of LTI 1.3.")
        for key in keys.candidates(platform.keys_url, header.get("kid")):
            with suppress(jwt.InvalidSignatureError):
                payload = jwt.PyJWS().decode(token, key.key, ["RS256"])
                return msgspec.json.decode(payload, type=dict[str, Any])
    except (jwt.PyJWTError, msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise LaunchRefused(f"The LMS's token is missing or cannot be read. {AGAIN}") from error
    raise LaunchRefused(
        f"The token's signature is not that of any key which the LMS lists at {platform.keys_url}."
    )


def _check_token(claims: dict[str, Any], platform: Platform, nonce: str) -> None:
    if (issuer := claims.get("iss")) != platform.issuer:
        raise LaunchRefused(f"The token's issuer is {issuer}, and not {platform.issuer}.")
    audience, ours = claims.get("aud"), platform.client_id
    if audience not in (ours, [ours]):
        raise LaunchRefused(f"The token is for another tool: its audience is not just {ours}.")
    if claims.get("azp") not in (ours, None):
        raise LaunchRefused(f"The token's authorized party (azp) is not this tool, client {ours}.")
    issued, expires, now = claims.get("iat"), claims.get("exp"), time.time()
    starts = claims.get("nbf") or issued
    if not (
        isinstance(issued, int | float)
        and isinstance(expires, int | float)
        and isinstance(starts, int | float)
    ):
        raise LaunchRefused("The token does not say when it was made and when it expires.")
    if expires <= now - LEEWAY:
        raise LaunchRefused(f"The token has expired. {AGAIN} {CLOCKS}")
    if max(issued, starts) > now + LEEWAY:
        raise LaunchRefused(f"The token is dated in the future. {AGAIN} {CLOCKS}")
    if claims.get("nonce") != nonce:
        raise LaunchRefused(f"The token's nonce belongs to another sign-in. {AGAIN}")


def _check_message(launch: Launch, platform: Platform) -> None:
    if launch.version != "1.3.0":
        raise LaunchRefused("The launch is not of LTI version 1.3.0.")
    # Until its course is linked, a dynamic registration may not know its deployment.
    if not launch.deployment_id or platform.deployment_id not in ("", launch.deployment_id):
        raise LaunchRefused(
            f"The launch comes from deployment {launch.deployment_id or '(none)'} of this tool, "
            "which is not the registered one."
        )
    if launch.is_deep_link:
        if not (launch.deep_link and is_safe_address(launch.deep_link.deep_link_return_url)):
            raise LaunchRefused("The LMS gives no https address to which the choice could return.")
        if "ltiResourceLink" not in launch.deep_link.accept_types:
            raise LaunchRefused("The LMS takes no link to a tool here. Add it as an assignment.")
    elif launch.message_type != RESOURCE_LINK_REQUEST:
        raise LaunchRefused(f"This tool takes no message of type “{launch.message_type}”.")
    elif not launch.resource_link.id:
        raise LaunchRefused("The launch does not say which link of the course was opened.")
    if not launch.sub:
        raise LaunchRefused("The LMS does not say who you are. Sign in there first.")
    if not launch.context.id:
        raise LaunchRefused("The launch comes from no course. Open the tool from inside yours.")
