"""The one client for a platform's services: its tokens, time limits, pages and errors."""

import json
import secrets
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future
from ipaddress import ip_address
from typing import NamedTuple, TypeVar
from urllib.parse import urljoin, urlsplit

import msgspec
import requests
from urllib3.exceptions import HTTPError, InvalidHeader
from urllib3.util import Retry

from autograder.gradebook.lti_platforms import Platform
from autograder.lms.lti.tool_key import ToolKey
from autograder.model.errors import Problem

T = TypeVar("T")
SECONDS = 30.0  # for a whole reply, however slowly it trickles in
MAX_BYTES = 32 << 20
MAX_PAGES = 2000
MAX_WAIT = 6 * 3600.0  # a longer Retry-After is taken for a slip


class ServiceError(Problem):
    """A call failed. `status` is 0 without an answer, and `retry_after` is in seconds."""

    def __init__(
        self, text: str, status: int = 0, retry_after: float | None = None, body: bytes = b""
    ) -> None:
        super().__init__(text)
        self.status, self.retry_after, self.body = status, retry_after, body


class Unreachable(ServiceError):
    """No whole answer came, or the platform is out of order. The request may have arrived."""


class RateLimited(ServiceError):
    """The platform asks for a pause in all calls. The request had no effect."""


class NoToken(ServiceError):
    """The platform gives this tool no token for the scope, so the request was never made."""


class Refused(ServiceError):
    """The platform turned this request down, or its address is not safe to call."""


class BadReply(ServiceError):
    """The answer is not what the specification describes."""


class Reply(NamedTuple):
    url: str
    status: int
    body: bytes
    next_url: str = ""

    def parsed(self, shape: type[T]) -> T:
        try:
            return msgspec.json.decode(self.body, type=shape, strict=False)
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            raise BadReply(f"{_place(self.url)} gave an unreadable answer: {error}.") from error


class _Token(msgspec.Struct):
    access_token: str
    expires_in: float = 3600


class ServiceClient:
    """Keep one for each platform, as it remembers tokens. Every failure is a `ServiceError`."""

    def __init__(
        self,
        platform: Platform,
        key: ToolKey,
        *,
        seconds: float = SECONDS,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._platform, self._key, self._seconds, self._clock = platform, key, seconds, clock
        self._tokens: dict[str, tuple[str, float]] = {}

    def get(self, url: str, scope: str, accept: str = "application/json") -> Reply:
        """Several scopes are joined by spaces."""
        return self._call("GET", url, scope, {"Accept": accept}, None)

    def post(self, url: str, scope: str, content_type: str, body: object) -> Reply:
        return self.send("POST", url, scope, content_type, body)

    def send(self, method: str, url: str, scope: str, content_type: str, body: object) -> Reply:
        headers = {"Content-Type": content_type, "Accept": f"{content_type}, application/json"}
        return self._call(method, url, scope, headers, json.dumps(body).encode())

    def pages(self, url: str, scope: str, accept: str) -> Iterator[Reply]:
        """Each page in turn. The token goes to no other server than the first page's."""
        home, seen = _origin(url), set[str]()
        while url:
            if _origin(url) != home:
                raise BadReply(f"The LMS puts the next page on another server: {_place(url)}.")
            if url in seen or len(seen) == MAX_PAGES:
                raise BadReply(f"The pages of {_place(url)} do not end.")
            seen.add(url)
            reply = self.get(url, scope, accept)
            yield reply
            url = reply.next_url

    def _call(
        self, method: str, url: str, scope: str, headers: dict[str, str], data: bytes | None
    ) -> Reply:
        def attempt(token: str) -> Reply:
            signed = headers | {"Authorization": f"Bearer {token}"}
            return fetch(url, method, signed, data, self._seconds)

        token, until = self._tokens.get(scope, ("", 0))
        if token and self._clock() < until:
            try:
                return attempt(token)
            except Refused as error:
                if error.status != 401:  # else the platform may have ended the token early
                    raise
        return attempt(self._new_token(scope))

    def _new_token(self, scope: str) -> str:
        self._tokens.pop(scope, None)
        now, asked = int(time.time()), self._clock()
        claims = {
            "iss": self._platform.client_id,
            "sub": self._platform.client_id,
            "aud": self._platform.token_audience or self._platform.token_url,
            "iat": now - 30,  # the platform's clock may be behind ours
            "exp": now + 240,
            "jti": secrets.token_urlsafe(24),
        }
        form = {
            "grant_type": "client_credentials",
            "client_assertion_type": "urn:ietf:params:oauth:client-assertion-type:jwt-bearer",
            "client_assertion": self._key.sign(claims),
            "scope": scope,
        }
        try:
            token = fetch(self._platform.token_url, "POST", {}, form, self._seconds).parsed(_Token)
        except (Refused, BadReply) as error:
            text = f"The LMS gives this tool no token. Check that it can fetch /lti/keys. {error}"
            raise NoToken(text, error.status, error.retry_after, error.body) from error
        if not (token.access_token.isascii() and token.access_token.isprintable()):
            raise NoToken("The LMS gave a token that cannot be sent in a header.")
        lasts = token.expires_in - min(60, token.expires_in / 2)
        self._tokens[scope] = (token.access_token, asked + lasts)
        return token.access_token


def is_safe_address(url: str) -> bool:
    """Whether it is https, or http on loopback."""
    scheme, host, _ = _origin(url)
    if scheme != "http":
        return scheme == "https" and bool(host)
    try:
        return host == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False


def fetch(
    url: str,
    method: str = "GET",
    headers: Mapping[str, str] | None = None,
    data: bytes | Mapping[str, str] | None = None,
    seconds: float = SECONDS,
) -> Reply:
    """One request that follows no redirect, and ends in time whatever the platform does."""
    if not is_safe_address(url):
        raise Refused(f"{url[:200]} is not an https address.")
    outcome, deadline = Future[Reply](), time.monotonic() + seconds

    def run() -> None:
        try:
            with requests.request(
                method,
                url,
                headers={"User-Agent": "notebook-autograder", **(headers or {})},
                data=data,
                auth=lambda request: request,  # or a .netrc would replace the token
                timeout=seconds,
                allow_redirects=False,
                stream=True,
            ) as response:
                outcome.set_result(_reply(url, response, _body(response, deadline)))
        except Exception as error:
            outcome.set_exception(error)

    # A socket's timeout starts anew with each byte, and does not cover the search for a name.
    threading.Thread(target=run, name="lti-request", daemon=True).start()
    try:
        return outcome.result(seconds)
    except (TimeoutError, requests.Timeout) as error:
        raise Unreachable(f"{_place(url)} did not answer within {seconds:g} seconds.") from error
    except requests.exceptions.SSLError as error:
        raise Unreachable(f"{_place(url)} has no certificate that can be trusted.") from error
    except (OSError, HTTPError, ValueError) as error:
        raise Unreachable(f"The connection to {_place(url)} failed.") from error


def _body(response: requests.Response, deadline: float) -> bytes:
    body = bytearray()
    while piece := response.raw.read1(1 << 16, decode_content=True):
        body += piece
        if time.monotonic() > deadline:
            raise TimeoutError
        if len(body) > MAX_BYTES:
            raise BadReply(f"{_place(response.url)} answered with over {MAX_BYTES >> 20} MB.")
    return bytes(body)


def _reply(url: str, response: requests.Response, body: bytes) -> Reply:
    status = response.status_code
    if 200 <= status < 300:
        links = requests.utils.parse_header_links(response.headers.get("Link", ""))
        later = [each["url"] for each in links if "next" in each.get("rel", "").lower().split()]
        return Reply(url, status, body, urljoin(url, later[0]) if later else "")
    is_page = "html" in response.headers.get("Content-Type", "") and body.lstrip()[:1] == b"<"
    said = "" if is_page else " ".join(body[:300].decode(errors="replace").split())
    text = f"{_place(url)} answered {status}: {said or response.reason}"
    kind: type[ServiceError] = Unreachable if status >= 500 or status == 408 else Refused
    if status == 429 or (status == 403 and _canvas_quota_is_spent(response)):
        kind = RateLimited
    raise kind(text, status, _retry_after(response), body)


def _canvas_quota_is_spent(response: requests.Response) -> bool:
    try:
        return float(response.headers.get("X-Rate-Limit-Remaining", 1)) <= 0
    except ValueError:
        return False


def _retry_after(response: requests.Response) -> float | None:
    try:
        return min(Retry().parse_retry_after(response.headers.get("Retry-After", "")), MAX_WAIT)
    except (InvalidHeader, ValueError, OverflowError):
        return None


def _origin(url: str) -> tuple[str, str, int]:
    try:
        parts = urlsplit(url)
        usual = 443 if parts.scheme == "https" else 80
        # Parsers disagree on where the host begins after a user name or a backslash.
        host = "" if {"@", "\\"} & set(parts.netloc) else parts.hostname or ""
        return parts.scheme, host, parts.port or usual
    except ValueError:
        return "", "", 0


def _place(url: str) -> str:
    return url.partition("?")[0][:200]
