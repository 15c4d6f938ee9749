"""The answer to a platform that asks which assignment a new link shall open."""

import secrets
import time

from pylti1p3.deep_link_resource import DeepLinkResource
from pylti1p3.lineitem import LineItem

from autograder.gradebook.lti_platforms import Platform
from autograder.lms.lti.launch import DEEP_LINKING, LEEWAY, LTI, DeepLinkSettings
from autograder.lms.lti.tool_key import ToolKey
from autograder.model.records import Assignment, points_possible


def response(
    platform: Platform,
    settings: DeepLinkSettings,
    assignment: Assignment | None,
    launch_url: str,
    key: ToolKey,
) -> str:
    """The signed message. Without an assignment it says that nothing was chosen."""
    now = int(time.time())
    claims = {
        "iss": platform.client_id,
        "aud": platform.issuer,
        "iat": now - LEEWAY,
        "exp": now + 600,
        "nonce": secrets.token_urlsafe(24),
        f"{LTI}deployment_id": platform.deployment_id,
        f"{LTI}message_type": "LtiDeepLinkingResponse",
        f"{LTI}version": "1.3.0",
        f"{DEEP_LINKING}content_items": [_item(assignment, settings, launch_url)]
        if assignment
        else [],
    }
    if settings.data is not None:
        claims[f"{DEEP_LINKING}data"] = settings.data
    return key.sign(claims)


def _item(assignment: Assignment, settings: DeepLinkSettings, url: str) -> dict[str, object]:
    link = DeepLinkResource().set_url(url).set_title(assignment.title)
    link.set_custom_params({"assignment": assignment.name})
    if settings.accept_lineitem and (points := points_possible(assignment.questions)) > 0:
        column = LineItem().set_score_maximum(points).set_label(assignment.title)
        link.set_lineitem(column.set_resource_id(assignment.name).set_tag(assignment.name))
    return link.to_dict() | {"window": {"targetName": "_blank"}}
