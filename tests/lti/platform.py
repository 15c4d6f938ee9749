"""A stand-in LMS on loopback: the platform's half of LTI 1.3, by Canvas's or Moodle's rules.

    with StandIn("canvas") as lms:
        lms.trust("http://127.0.0.1:8000")      # or set lms.tool_keys to the tool's key set
        lms.enrol("u1", name="Student One", email="one@example.edu")
        lms.link("link1", assignment="tiny", maximum=5)
        login = lms.login("u1", "link1")        # the parameters for /lti/login
        form = lms.authorize(redirect.location) # what the browser posts to /lti/launch

A browser starts at `lms.course_page("u1", "link1")`, or at `lms.registration_page(address)`.
"""

import itertools
import json
import secrets
import threading
import time
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache
from urllib.parse import parse_qsl, urlencode, urlsplit
from urllib.request import urlopen

import jwt
from cryptography.hazmat.primitives.asymmetric import rsa
from flask import Flask, Response, abort, jsonify, request
from markupsafe import escape
from werkzeug.serving import WSGIRequestHandler, make_server

LTI = "https://purl.imsglobal.org/spec/lti/claim/"
DL = "https://purl.imsglobal.org/spec/lti-dl/claim/"
AGS = "https://purl.imsglobal.org/spec/lti-ags/claim/endpoint"
NRPS = "https://purl.imsglobal.org/spec/lti-nrps/claim/namesroleservice"
TOOL = "https://purl.imsglobal.org/spec/lti-tool-configuration"
CANVAS_SUBMISSION = "https://canvas.instructure.com/lti/submission"
LINE_ITEM_SCOPE = "https://purl.imsglobal.org/spec/lti-ags/scope/lineitem"
SCORE_SCOPE = "https://purl.imsglobal.org/spec/lti-ags/scope/score"
RESULT_SCOPE = "https://purl.imsglobal.org/spec/lti-ags/scope/result.readonly"
ROSTER_SCOPE = "https://purl.imsglobal.org/spec/lti-nrps/scope/contextmembership.readonly"
MEMBERSHIP = "http://purl.imsglobal.org/vocab/lis/v2/membership"
LEARNER = (f"{MEMBERSHIP}#Learner",)
INSTRUCTOR = (f"{MEMBERSHIP}#Instructor",)
TA = (*INSTRUCTOR, f"{MEMBERSHIP}/Instructor#TeachingAssistant")


@cache
def rsa_key(name):
    """The same key for the same name, since keys are slow to make."""
    return rsa.generate_private_key(65537, 2048)


@dataclass
class Fault:
    """What an endpoint does instead of answering well."""

    endpoint: str  # keys, token, members, line_items, line_item or scores
    status: int = 500
    times: float = 1  # math.inf for ever
    skip: int = 0  # so many requests are served first
    user: str | None = None  # only this user's scores
    retry_after: str | None = None
    hang: bool = False  # no answer until `release` is set
    applied: bool = False  # the request takes effect, though the tool is not told so
    body: str = "The stand-in was told to fail."
    reached: threading.Event = field(default_factory=threading.Event)
    release: threading.Event = field(default_factory=threading.Event)
    finished: threading.Event = field(default_factory=threading.Event)


class _Quiet(WSGIRequestHandler):
    def log(self, *arguments):
        pass


class StandIn:
    client_id = "client-1"
    deployment_id = "deployment-1"
    context_id = "course-1"

    def __init__(self, kind="canvas", host="127.0.0.1"):
        """With the host `localhost`, it is another site than a tool on 127.0.0.1."""
        self.kind = kind
        self.tool_login = self.tool_launch = self.tool_choose = ""
        self.tool_keys = None  # a key set, its URL, or a function that gives it
        self.key_ids = ["key-1"]  # all are published, and the last signs
        self.scopes = {LINE_ITEM_SCOPE, SCORE_SCOPE, RESULT_SCOPE, ROSTER_SCOPE}
        self.page_size = 2
        self.token_seconds = 3600
        self.members, self.links, self.items, self.tokens = {}, {}, {}, {}
        self.held = {}  # the last score taken, by line item number and user
        self.taken = []  # each score taken, with its line item's number
        self.attempts = {}  # Canvas's count of submissions, keyed as `held`
        self.requests = []  # the endpoint of each
        self.faults, self.deep_links, self.registrations = [], [], []
        self._logins, self._assertions, self._numbers = {}, set(), itertools.count(1)
        self._lock = threading.RLock()
        self._server = make_server("127.0.0.1", 0, self._app(), True, request_handler=_Quiet)
        self.url = self.issuer = f"http://{host}:{self._server.server_port}"
        self.auth_url, self.token_url = f"{self.url}/auth", f"{self.url}/token"
        self.keys_url, self.configuration_url = f"{self.url}/keys", f"{self.url}/configuration"
        self._query = "?type_id=1" if kind == "moodle" else ""
        self.members_url = f"{self.url}/members"
        self.line_items_url = f"{self.url}/line_items{self._query}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self.heal()
        self._server.shutdown()
        self._server.server_close()

    # What an administrator or a teacher does in the LMS

    def trust(self, tool_url):
        self.tool_login, self.tool_launch = f"{tool_url}/lti/login", f"{tool_url}/lti/launch"
        self.tool_keys, self.tool_choose = f"{tool_url}/lti/keys", f"{tool_url}/lti/choose"

    def add_arguments(self, context=True):
        """The arguments of `lti add`."""
        return [
            *("--issuer", self.issuer, "--client-id", self.client_id),
            *("--deployment-id", self.deployment_id, "--auth-url", self.auth_url),
            *("--token-url", self.token_url, "--keys-url", self.keys_url),
            *(("--context-id", self.context_id) if context else ()),
        ]

    def rotate(self, keep_old=False):
        fresh = f"key-{int(self.key_ids[-1].split('-')[1]) + 1}"
        self.key_ids = [*self.key_ids, fresh] if keep_old else [fresh]

    def enrol(self, user, roles=LEARNER, status="Active", **fields):
        """Fields are the roster's: name, email, lis_person_sourcedid, ext_user_username..."""
        self.members[user] = {"user_id": user, "roles": list(roles), "status": status, **fields}

    def drop(self, user):
        del self.members[user]

    def link(self, link, assignment=None, maximum=None, **item):
        """Adds a link to the tool. With a maximum it is graded, and gives its line item number."""
        self.links[link] = {"assignment": assignment} if assignment else {}
        if maximum is not None:
            return self.add_item(label=link, scoreMaximum=maximum, resourceLinkId=link, **item)
        return None

    def add_item(self, **item):
        number = next(self._numbers)
        self.items[number] = item | {"id": self.item_url(number)}
        return number

    def item_url(self, number):
        return f"{self.url}/line_items/{number}{self._query}"

    def grades(self, number):
        """One column of the gradebook, scaled to its maximum. Moodle caps at that."""
        top, column = self.items[number]["scoreMaximum"], {}
        for (item, user), score in list(self.held.items()):
            if item == number and "scoreGiven" in score:
                scaled = score["scoreGiven"] * top / score["scoreMaximum"]
                column[user] = round(min(scaled, top) if self.kind == "moodle" else scaled, 5)
        return column

    def fail(self, endpoint, status=500, **how):
        self.faults.append(fault := Fault(endpoint, status, **how))
        return fault

    def heal(self):
        for fault in self.faults:
            fault.release.set()
        self.faults = []

    # Launches

    def login(self, user, link="link1", deep=False, claims=None, **signing):
        """The parameters that start a launch. `claims` and `signing` go to `id_token`."""
        hint = secrets.token_hex(8)
        self._logins[hint] = (user, link, deep, claims, signing)
        return {
            "iss": self.issuer,
            "client_id": self.client_id,
            "lti_deployment_id": self.deployment_id,
            "login_hint": user,
            "lti_message_hint": hint,
            "target_link_uri": (deep and self.tool_choose) or self.tool_launch,
        }

    def authorize(self, location):
        """The form that answers the tool's redirect."""
        asked = dict(parse_qsl(urlsplit(location).query))
        user, link, deep, claims, signing = self._logins[asked["lti_message_hint"]]
        expected = {"scope": "openid", "response_type": "id_token", "response_mode": "form_post"}
        expected |= {"prompt": "none", "client_id": self.client_id, "login_hint": user}
        expected["redirect_uri"] = self.tool_launch
        assert {name: asked.get(name) for name in expected} == expected
        token = self.id_token(user, asked["nonce"], link, deep, claims, **signing)
        return {"id_token": token, "state": asked["state"]}

    def id_token(self, user, nonce, link="link1", deep=False, claims=None, key=None, kid=None):
        """Each of `claims` replaces the usual one, or removes it if None. `key` is a key's name."""
        member, now = self.members.get(user, {}), int(time.time())
        endpoint = {"scope": sorted(self.scopes - {ROSTER_SCOPE}), "lineitems": self.line_items_url}
        body = {
            **{"iss": self.issuer, "aud": self.client_id, "azp": self.client_id, "sub": user},
            **{"iat": now, "exp": now + 300, "nonce": nonce},
            **{name: member.get(name) for name in ("name", "given_name", "family_name", "email")},
            f"{LTI}version": "1.3.0",
            f"{LTI}message_type": "LtiDeepLinkingRequest" if deep else "LtiResourceLinkRequest",
            f"{LTI}deployment_id": self.deployment_id,
            f"{LTI}target_link_uri": self.tool_launch,
            f"{LTI}context": {"id": self.context_id, "label": "C1", "title": "Course One"},
            f"{LTI}roles": member.get("roles", []),
            f"{LTI}tool_platform": {"guid": "stand-in", "product_family_code": self.kind},
            AGS: endpoint,
            NRPS: {"context_memberships_url": self.members_url, "service_versions": ["2.0"]},
        }
        if "lis_person_sourcedid" in member:
            body[f"{LTI}lis"] = {"person_sourcedid": member["lis_person_sourcedid"]}
        if "ext_user_username" in member:
            body[f"{LTI}ext"] = {"user_username": member["ext_user_username"]}
        if deep:
            body[f"{DL}deep_linking_settings"] = {
                "deep_link_return_url": f"{self.url}/deep_link",
                "accept_types": ["ltiResourceLink"],
                "accept_presentation_document_targets": ["iframe", "window"],
                "accept_multiple": False,
                "data": "opaque",
            }
        else:
            body[f"{LTI}resource_link"] = {"id": link, "title": link}
            body[f"{LTI}custom"] = self.links.get(link) or None
            for item in self.items.values():
                if item.get("resourceLinkId") == link:
                    endpoint["lineitem"] = item["id"]
        body = {name: value for name, value in (body | (claims or {})).items() if value is not None}
        kid = kid or self.key_ids[-1]
        return jwt.encode(body, rsa_key(key or kid), "RS256", {"kid": kid})

    def course_page(self, user, link="link1", deep=False, framed=True):
        """The address of a page that launches the tool, in a frame or in its place."""
        start = f"{self.url}/start?{urlencode(self.login(user, link, deep))}"
        return f"{self.url}/frame?{urlencode({'src': start})}" if framed else start

    def registration_query(self):
        return {"openid_configuration": self.configuration_url, "registration_token": "register"}

    def registration_page(self, address):
        """Frames the tool's registration. Its title becomes the subject of the tool's message."""
        source = f"{address}{'&' if '?' in address else '?'}{urlencode(self.registration_query())}"
        return f"{self.url}/frame?{urlencode({'src': source})}"

    # The endpoints

    def _app(self):
        app = Flask(__name__)
        for rule, view, methods in (
            ("/keys", self._keys, "GET"),
            ("/auth", self._auth, "GET POST"),
            ("/start", lambda: _posted(self.tool_login, request.args), "GET"),
            ("/frame", _frame, "GET"),
            ("/token", self._token, "POST"),
            ("/members", self._members, "GET"),
            ("/line_items", self._line_items, "GET POST"),
            ("/line_items/<int:number>", self._line_item, "GET PUT"),
            ("/line_items/<int:number>/scores", self._scores, "POST"),
            ("/deep_link", self._deep_link, "POST"),
            ("/configuration", self._configuration, "GET"),
            ("/register", self._register, "POST"),
        ):
            name = view.__name__.strip("_<>")
            app.add_url_rule(rule, name, self._faulty(name, view), methods=methods.split())
        return app

    def _faulty(self, name, view):
        def serve(**arguments):
            request.get_data()
            with self._lock:
                self.requests.append(name)
                fault = self._next_fault(name)
            if fault is None:
                return view(**arguments)
            fault.reached.set()
            try:
                if fault.hang:
                    fault.release.wait(120)
                if fault.applied:
                    view(**arguments)
            finally:
                fault.finished.set()
            wait = {"Retry-After": fault.retry_after} if fault.retry_after else {}
            return fault.body, fault.status, wait

        return serve

    def _next_fault(self, name):
        user = request.json.get("userId") if name == "scores" else None
        for fault in self.faults:
            if fault.endpoint == name and fault.times > 0 and fault.user in (None, user):
                if fault.skip <= 0:
                    fault.times -= 1
                    return fault
                fault.skip -= 1
        return None

    def _keys(self):
        to_jwk = jwt.algorithms.RSAAlgorithm.to_jwk
        return {
            "keys": [
                to_jwk(rsa_key(kid).public_key(), True) | {"kid": kid, "alg": "RS256", "use": "sig"}
                for kid in self.key_ids
            ]
        }

    def _auth(self):
        return _posted(self.tool_launch, self.authorize(f"?{urlencode(request.values)}"))

    def _from_tool(self, token, audience, required):
        keys = self.tool_keys() if callable(self.tool_keys) else self.tool_keys
        if isinstance(keys, str):
            with urlopen(keys, timeout=30) as reply:
                keys = json.load(reply)
        try:
            key = jwt.PyJWKSet.from_dict(keys)[jwt.get_unverified_header(token)["kid"]].key
            checks = {"audience": audience, "issuer": self.client_id, "leeway": 60}
            return jwt.decode(token, key, ["RS256"], {"require": required}, **checks)
        except (jwt.PyJWTError, KeyError) as error:
            return _refuse(400, "invalid_client", repr(error))

    def _token(self):
        form, kind = request.form, "urn:ietf:params:oauth:client-assertion-type:jwt-bearer"
        if (form["grant_type"], form["client_assertion_type"]) != ("client_credentials", kind):
            _refuse(400, "unsupported_grant_type")
        said = self._from_tool(form["client_assertion"], self.token_url, ["exp", "iat", "jti"])
        if said.get("sub") != self.client_id or said["jti"] in self._assertions:
            _refuse(400, "invalid_client")
        self._assertions.add(said["jti"])
        asked = set(form["scope"].split())
        granted = asked & self.scopes  # Moodle gives what it may, and Canvas all or nothing
        if not granted or (self.kind == "canvas" and granted != asked):
            _refuse(400, "invalid_scope")
        self.tokens[token := secrets.token_hex(8)] = granted
        reply = {"access_token": token, "token_type": "Bearer", "expires_in": self.token_seconds}
        return reply | {"scope": " ".join(sorted(granted))}

    def _needs(self, *any_of):
        token = request.headers.get("Authorization", "").removeprefix("Bearer ")
        if not self.tokens.get(token, set()) & set(any_of):
            _refuse(401, "The token is not good for this.")

    def _paged(self, rows, wrap, media_type):
        page = request.args.get("page", 1, int)
        reply = jsonify(wrap(rows[(page - 1) * self.page_size : page * self.page_size]))
        reply.content_type = f"application/vnd.ims.{media_type}+json"
        if len(rows) > page * self.page_size:
            query = urlencode(request.args.to_dict() | {"page": page + 1})
            reply.headers["Link"] = f'<{self.url}{request.path}?{query}>; rel="next"'
        return reply

    def _members(self):
        self._needs(ROSTER_SCOPE)
        about = {"id": self.members_url, "context": {"id": self.context_id}}
        return self._paged(
            list(self.members.values()),
            lambda rows: about | {"members": rows},
            "lti-nrps.v2.membershipcontainer",
        )

    def _line_items(self):
        if request.method == "POST":
            self._needs(LINE_ITEM_SCOPE)
            if request.mimetype != "application/vnd.ims.lis.v2.lineitem+json":
                _refuse(400, "Wrong media type.")
            if not request.json.get("label") or not request.json.get("scoreMaximum", 0) > 0:
                _refuse(400, "A line item needs a label and a maximum.")
            return self.items[self.add_item(**request.json)], 201
        self._needs(LINE_ITEM_SCOPE, f"{LINE_ITEM_SCOPE}.readonly")
        filters = {"resource_link_id": "resourceLinkId", "resource_id": "resourceId", "tag": "tag"}
        rows = [
            item
            for item in self.items.values()
            if all(request.args.get(q) in (None, item.get(name)) for q, name in filters.items())
        ]
        return self._paged(rows, list, "lis.v2.lineitemcontainer")

    def _line_item(self, number):
        self._needs(LINE_ITEM_SCOPE, f"{LINE_ITEM_SCOPE}.readonly" * (request.method == "GET"))
        if number not in self.items:
            _refuse(404, "The line item does not exist.")
        if request.method == "PUT":
            self.items[number] |= request.json
        return self.items[number]

    def _scores(self, number):
        self._needs(SCORE_SCOPE)
        score, moodle = request.json, self.kind == "moodle"
        if request.mimetype != "application/vnd.ims.lis.v1.score+json":
            _refuse(400, "Wrong media type.")
        if moodle and "type_id" not in request.args:
            _refuse(401, "The query of the line item's address was lost.")
        if number not in self.items:
            _refuse(404, "The line item does not exist.")
        member = self.members.get(score.get("userId"), {})
        if member.get("status") != "Active" or LEARNER[0] not in member["roles"]:
            _refuse(400 if moodle else 422, "User not found in course or is not a student")
        if not {"timestamp", "activityProgress", "gradingProgress"} <= score.keys():
            _refuse(400, "Incorrect score received")
        if "scoreGiven" in score and not (score["scoreGiven"] >= 0 < score.get("scoreMaximum", 0)):
            _refuse(400 if moodle else 422, "The score or its maximum is not valid.")
        canvas = score.get(CANVAS_SUBMISSION, {})
        handed_in = canvas.get("submitted_at") or score.get("submission", {}).get("submittedAt")
        if not moodle and handed_in and _seconds(handed_in) > time.time() + 60:
            _refuse(400, "Provided submitted_at timestamp is in the future")
        with self._lock:
            key, stamp = (number, score["userId"]), _seconds(score["timestamp"])
            last = _seconds(self.held[key]["timestamp"]) if key in self.held else 0
            if int(last) >= int(stamp) if moodle else last > stamp:  # Moodle counts whole seconds
                _refuse(409 if moodle else 400, "Refusing score with an earlier timestamp")
            if score["gradingProgress"] != "FullyGraded":
                score.pop("scoreGiven", None)
            self.held[key] = score
            self.taken.append((number, score))
            if canvas.get("new_submission", True):
                self.attempts[key] = self.attempts.get(key, 0) + 1
        return Response() if moodle else {"resultUrl": f"{self.item_url(number)}/results/1"}

    def _deep_link(self):
        said = self._from_tool(request.form["JWT"], self.issuer, ["exp", "iat", "nonce"])
        expected = {f"{LTI}message_type": "LtiDeepLinkingResponse", f"{LTI}version": "1.3.0"}
        expected |= {f"{LTI}deployment_id": self.deployment_id, f"{DL}data": "opaque"}
        if not expected.items() <= said.items():
            _refuse(400, "This is no answer to the deep linking request.")
        for item in said.get(f"{DL}content_items", []):
            self.deep_links.append(item)
            link, column = f"deep{len(self.deep_links)}", dict(item.get("lineItem", {}))
            self.links[link] = item.get("custom", {})
            if column:
                self.add_item(**{"label": item.get("title"), "resourceLinkId": link} | column)
        return "<title>Linked</title><h1>Linked</h1>"

    def _configuration(self):
        messages = [{"type": "LtiResourceLinkRequest"}, {"type": "LtiDeepLinkingRequest"}]
        return {
            "issuer": self.issuer,
            "authorization_endpoint": self.auth_url,
            "token_endpoint": self.token_url,
            "jwks_uri": self.keys_url,
            "registration_endpoint": f"{self.url}/register",
            "scopes_supported": ["openid", *sorted(self.scopes)],
            "claims_supported": ["sub", "iss", "name", "given_name", "family_name", "email"],
            "https://purl.imsglobal.org/spec/lti-platform-configuration": {
                "product_family_code": self.kind,
                "messages_supported": messages,
            },
        }

    def _register(self):
        if request.headers.get("Authorization") != "Bearer register":
            _refuse(401, "The registration token is wrong.")
        tool = request.json
        self.tool_login, self.tool_keys = tool["initiate_login_uri"], tool["jwks_uri"]
        self.tool_launch = tool["redirect_uris"][0]
        targets = {each["type"]: each.get("target_link_uri") for each in tool[TOOL]["messages"]}
        self.tool_choose = targets.get("LtiDeepLinkingRequest")
        self.registrations.append(tool)
        deployed = tool[TOOL] | {"deployment_id": self.deployment_id}
        return tool | {"client_id": self.client_id, TOOL: deployed}


def _seconds(stamp):
    return datetime.fromisoformat(stamp).timestamp()


def _refuse(status, error, description=""):
    reply = jsonify(error=error, error_description=description)
    reply.status_code = status
    abort(reply)


def _posted(address, fields):
    inputs = "".join(
        f'<input type="hidden" name="{name}" value="{escape(value)}">'
        for name, value in fields.items()
    )
    form = f'<form method="post" action="{escape(address)}">{inputs}</form>'
    return f"{form}<script>document.forms[0].submit()</script>"


def _frame():
    listen = "<script>onmessage = event => document.title = event.data.subject</script>"
    frame = f'<iframe name="tool" width="700" height="500" src="{escape(request.args["src"])}">'
    return f"<title>Course</title>{listen}{frame}</iframe>"
