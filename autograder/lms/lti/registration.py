"""What this tool tells an LMS about itself: by dynamic registration, or as Canvas's JSON."""

import json
from typing import NamedTuple, Self
from urllib.parse import urlsplit

from msgspec import Struct, field

from autograder.gradebook.lti_platforms import Platform
from autograder.lms.lti import members
from autograder.lms.lti.launch import DEEP_LINKING_REQUEST, RESOURCE_LINK_REQUEST, Product
from autograder.lms.lti.services import BadReply, fetch, is_safe_address

NAME = "Notebook autograder"
DESCRIPTION = "Hand in Jupyter notebooks, and get feedback and grades."
TOOL = "https://purl.imsglobal.org/spec/lti-tool-configuration"
SCOPES = (
    "https://purl.imsglobal.org/spec/lti-ags/scope/lineitem",
    "https://purl.imsglobal.org/spec/lti-ags/scope/score",
    members.SCOPE,
)
CANVAS_CHOOSERS = ("assignment_selection", "link_selection")


class Addresses(NamedTuple):
    login: str
    launch: str
    keys: str
    choose: str  # the target of a deep link, by which a login knows to stay in its frame

    @classmethod
    def at(cls, url: str) -> Self:
        return cls(*(f"{url}/lti/{name}" for name in cls._fields))

    @property
    def domain(self) -> str:
        return urlsplit(self.launch).netloc


class _Configuration(Struct):
    issuer: str
    authorization_endpoint: str
    token_endpoint: str
    jwks_uri: str
    registration_endpoint: str
    authorization_server: str | None = None
    scopes_supported: tuple[str, ...] = SCOPES
    product: Product = field(
        default=Product(), name="https://purl.imsglobal.org/spec/lti-platform-configuration"
    )

    @property
    def is_canvas(self) -> bool:
        return self.product.product_family_code == "canvas"


class _Deployed(Struct):
    deployment_id: str | int | None = None


class _Registered(Struct):
    client_id: str | int
    tool: _Deployed = field(default_factory=_Deployed, name=TOOL)


def register(configuration_url: str, token: str, ours: Addresses) -> Platform:
    """Asks the platform to add this tool. Raises `ServiceError`."""
    headers = {"Accept": "application/json"}
    if token:
        headers["Authorization"] = f"Bearer {token}"
    theirs = fetch(configuration_url, headers=headers).parsed(_Configuration)
    urls = (theirs.authorization_endpoint, theirs.token_endpoint, theirs.jwks_uri)
    for url in (theirs.issuer, *urls):
        if not is_safe_address(url):
            raise BadReply(f"The LMS gives {url[:200]}, which is not an https address.")
    if urlsplit(theirs.issuer).netloc.lower() != urlsplit(configuration_url).netloc.lower():
        raise BadReply(f"The LMS calls itself {theirs.issuer}, but answers on another server.")
    headers["Content-Type"] = "application/json"
    body = json.dumps(_request(theirs, ours)).encode()
    done = fetch(theirs.registration_endpoint, "POST", headers, body).parsed(_Registered)
    if not done.client_id:
        raise BadReply("The LMS gave this tool no client id.")
    return Platform(
        theirs.issuer,
        str(done.client_id),
        # Canvas makes another deployment when the tool is added to a course.
        "" if theirs.is_canvas else str(done.tool.deployment_id or ""),
        *urls,
        token_audience="" if theirs.is_canvas else theirs.authorization_server or "",
        product=theirs.product.product_family_code or "",
    )


def _request(theirs: _Configuration, ours: Addresses) -> dict[str, object]:
    opening: dict[str, object] = {"type": RESOURCE_LINK_REQUEST, "target_link_uri": ours.launch}
    choosing: dict[str, object] = {"type": DEEP_LINKING_REQUEST, "target_link_uri": ours.choose}
    tool = {
        "domain": ours.domain,
        "description": DESCRIPTION,
        "target_link_uri": ours.launch,
        "claims": ["iss", "sub", "name", "given_name", "family_name", "email"],
        "messages": [opening, choosing],
    }
    if theirs.is_canvas:
        opening |= {"label": NAME, "placements": ["course_navigation"]}
        opening["https://canvas.instructure.com/lti/display_type"] = "new_window"
        # The key serves one course, so it must not show in every course of the account.
        opening["https://canvas.instructure.com/lti/course_navigation/default_enabled"] = False
        choosing |= {"label": NAME, "placements": CANVAS_CHOOSERS}
        tool["https://canvas.instructure.com/lti/privacy_level"] = "public"
    return {
        "application_type": "web",
        "response_types": ["id_token"],
        "grant_types": ["client_credentials", "implicit"],
        "token_endpoint_auth_method": "private_key_jwt",
        "client_name": NAME,
        "initiate_login_uri": ours.login,
        "redirect_uris": [ours.launch],
        "jwks_uri": ours.keys,
        "scope": " ".join(scope for scope in SCOPES if scope in theirs.scopes_supported),
        TOOL: tool | ({"custom_parameters": members.CUSTOM_PARAMETERS} if theirs.is_canvas else {}),
    }


def canvas_configuration(ours: Addresses) -> dict[str, object]:
    """For a developer key's "Paste JSON"."""
    choosing = {"message_type": DEEP_LINKING_REQUEST, "target_link_uri": ours.choose}
    navigation = {
        "placement": "course_navigation",
        "message_type": RESOURCE_LINK_REQUEST,
        "target_link_uri": ours.launch,
        "windowTarget": "_blank",
        "default": "disabled",
    }
    placements = [navigation, *({"placement": each, **choosing} for each in CANVAS_CHOOSERS)]
    return {
        "title": NAME,
        "description": DESCRIPTION,
        "oidc_initiation_url": ours.login,
        "target_link_uri": ours.launch,
        "public_jwk_url": ours.keys,
        "scopes": SCOPES,
        "custom_fields": members.CUSTOM_PARAMETERS,
        "extensions": [
            {
                "platform": "canvas.instructure.com",
                "domain": ours.domain,
                "privacy_level": "public",
                "settings": {"text": NAME, "placements": placements},
            }
        ],
    }
