"""The stand-in with the rest of Canvas's rules: what it demands, leaves out, and leaves unfilled.

Its app is installed from the tool's own configuration, by dynamic registration or `install`.
"""

import json
import re
import time
from urllib.parse import parse_qsl, urlsplit

from flask import Response, abort, request

from tests.lti.platform import (
    DL,
    LTI,
    MEMBERSHIP,
    ROSTER_SCOPE,
    TOOL,
    StandIn,
    _refuse,
)

EXTENSION = "https://canvas.instructure.com/lti/"
TEST_STUDENT = (
    f"{MEMBERSHIP}#Learner",
    "http://purl.imsglobal.org/vocab/lti/system/person#TestUser",
)
TEACHES_ELSEWHERE = "http://purl.imsglobal.org/vocab/lis/v2/institution/person#Instructor"
NOISE = {"validation_context": None, "errors": {"errors": {}}}
PLACEMENTS = {
    "LtiResourceLinkRequest": {"course_navigation", "assignment_selection", "link_selection"},
    "LtiDeepLinkingRequest": {"assignment_selection", "link_selection", "editor_button"},
}
VARIABLES = {
    "$Canvas.user.id": "id",
    "$Canvas.user.loginId": "login",
    "$com.instructure.User.sectionNames": "sections",
}
PERSONAL = ("name", "given_name", "family_name", "email", "lis_person_sourcedid")


class Canvas(StandIn):
    """A member may have an `id`, a `login` and `sections`, which only custom fields tell."""

    deployment_id = "12:course"
    account_deployment_id = "9:account"

    def __init__(self):
        super().__init__("canvas", "localhost")
        self.custom_fields, self.privacy, self.placements = {}, "anonymous", {}
        self.unpublished = set()  # line item numbers
        self.throttled = 0  # so many requests are over the quota

    def install(self, key):
        """From a developer key's JSON."""
        assert key["title"] and key["description"]
        (extension,) = key["extensions"]
        self.tool_login, self.tool_launch = key["oidc_initiation_url"], key["target_link_uri"]
        self.tool_keys, self.scopes = key["public_jwk_url"], set(key["scopes"])
        self.custom_fields, self.privacy = key["custom_fields"], extension["privacy_level"]
        for each in extension["settings"]["placements"]:
            assert each["placement"] in PLACEMENTS[each["message_type"]]
            new_tab = each.get("windowTarget") == "_blank"
            self.placements[each["placement"]] = (each["target_link_uri"], new_tab)

    def login(self, user, link="link1", deep=False, claims=None, **signing):
        login = super().login(user, link, deep, claims, **signing)
        login["deployment_id"] = login.pop("lti_deployment_id")
        if deep:
            login["target_link_uri"] = self.placements["assignment_selection"][0]
        return login

    def authorize(self, location):
        asked = dict(parse_qsl(urlsplit(location).query))
        if asked["lti_message_hint"] not in self._logins:
            said = "The launch has either expired or already been consumed"
            error = {"error": "launch_no_longer_valid", "error_description": said}
            return error | {"state": asked["state"]}
        form = super().authorize(location)
        del self._logins[asked["lti_message_hint"]]
        return form

    def id_token(self, user, nonce, link="link1", deep=False, claims=None, **signing):
        member, shown = self.members.get(user, {}), self._shown(user)
        sis_id = shown.pop("lis_person_sourcedid", "$Person.sourcedId")
        roles = member["roles"] if member.get("status") == "Active" else []
        own = dict.fromkeys(PERSONAL) | shown
        own |= {
            f"{LTI}roles": [TEACHES_ELSEWHERE, *roles],
            f"{LTI}lis": {"person_sourcedid": sis_id, **NOISE},
            f"{LTI}context": {"id": self.context_id, "title": "Course One", **NOISE},
            f"{LTI}custom": self._expanded(user) | ({} if deep else self.links.get(link, {})),
        }
        if deep:
            own[f"{DL}deep_linking_settings"] = {
                "deep_link_return_url": f"{self.url}/deep_link?data=opaque",
                "accept_types": ["ltiResourceLink"],
                "accept_presentation_document_targets": ["iframe", "window"],
                **NOISE,
            }
        return super().id_token(user, nonce, link, deep, own | (claims or {}), **signing)

    def _shown(self, user):
        member = self.members.get(user, {}) if self.privacy == "public" else {}
        return {name: member[name] for name in PERSONAL if name in member}

    def _expanded(self, user):
        member = self.members.get(user, {})
        known = member | {"sections": json.dumps(member.get("sections", []))}
        return {
            name: known.get(VARIABLES.get(typed), typed)
            for name, typed in self.custom_fields.items()
        }

    def _app(self):
        app = super()._app()

        @app.before_request
        def guard():
            if not request.headers.get("User-Agent"):
                abort(403)
            if self.throttled and request.endpoint == "scores":
                self.throttled -= 1
                spent = {"X-Rate-Limit-Remaining": "0.0"}
                abort(Response("403 Forbidden (Rate Limit Exceeded)\n", 403, spent))

        return app

    def _from_tool(self, token, audience, required):
        said = super()._from_tool(token, audience, required)
        if not -30 <= time.time() - said["iat"] <= 300 or said["exp"] < time.time():
            _refuse(400, "invalid_request", "The token is too old, or dated in the future.")
        return said

    def _members(self):
        """Only a roster for a link has custom fields, and the context's id stands for any."""
        self._needs(ROSTER_SCOPE)
        if (link := request.args.get("rlid")) not in (None, self.context_id, *self.links):
            _refuse(400, "Invalid 'rlid' parameter")
        rows = [
            {"status": "Active", "user_id": user, "roles": member["roles"], **self._shown(user)}
            | ({"message": [{f"{LTI}custom": self._expanded(user)}]} if link else {})
            for user, member in self.members.items()
            if member["status"] == "Active"
        ]
        about = {"id": request.url, "context": {"id": self.context_id}}
        media_type = "lti-nrps.v2.membershipcontainer"
        return self._paged(rows, lambda rows: about | {"members": rows}, media_type)

    def _scores(self, number):
        if number in self.unpublished:
            _refuse(422, "This assignment is still unpublished")
        return super()._scores(number)

    def _deep_link(self):
        said = self._from_tool(request.form["JWT"], self.issuer, ["exp", "iat", "nonce"])
        if request.args.get("data") != "opaque" or f"{DL}data" in said:
            _refuse(400, "The data belongs in the return address alone.")
        for item in said[f"{DL}content_items"]:
            if item["type"] != "ltiResourceLink" or "scoreMaximum" not in item["lineItem"]:
                _refuse(400, "lineItem.scoreMaximum is a required field")
            self.deep_links.append(item)
            link = f"deep{len(self.deep_links)}"
            self.links[link] = item["custom"]
            self.unpublished.add(self.add_item(resourceLinkId=link, **item["lineItem"]))
        return "<title>Linked</title><h1>Linked</h1>"

    def registration_query(self):
        address = f"{self.configuration_url}?registration_token=register"
        return super().registration_query() | {"openid_configuration": address}

    def _configuration(self):
        if request.args.get("registration_token") != "register":
            _refuse(401, "Access token missing")
        # This is not an audience that the token endpoint takes.
        return super()._configuration() | {"authorization_server": urlsplit(self.url).netloc}

    def _register(self):
        reply, tool = super()._register(), request.json[TOOL]
        fixed = {"application_type": "web", "token_endpoint_auth_method": "private_key_jwt"}
        self.custom_fields = tool.get("custom_parameters", {})
        if not (
            fixed.items() <= reply.items()
            and {"client_credentials", "implicit"} <= set(reply["grant_types"])
            and "id_token" in reply["response_types"]
            and reply["client_name"]
            and tool["claims"]
            and re.fullmatch(r"[\w.-]+(:\d+)?", tool["domain"])
            and all(isinstance(each, str) for each in self.custom_fields.values())
        ):
            _refuse(422, "The registration does not fit the schema.")
        for message in tool["messages"]:
            new_tab = message.get(f"{EXTENSION}display_type") == "new_window"
            for placement in message.get("placements") or ["link_selection"]:
                if placement not in PLACEMENTS[message["type"]]:
                    _refuse(422, "The placement is not known.")
                self.placements.setdefault(placement, (message["target_link_uri"], new_tab))
        self.scopes = set(reply["scope"].split())
        self.privacy = tool.get(f"{EXTENSION}privacy_level", "anonymous")
        return reply | {TOOL: tool, "deployment_id": self.account_deployment_id}
