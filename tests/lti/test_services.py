"""The client for a platform's services, against platforms that misbehave."""

import threading

import pytest
from werkzeug import Request, Response
from werkzeug.serving import make_server

from autograder.gradebook.lti_platforms import Platform
from autograder.lms.lti import members, services, tool_key
from tests.lti.platform import StandIn


@pytest.fixture(scope="module")
def key(tmp_path_factory):
    return tool_key.load(tmp_path_factory.mktemp("key"))


@pytest.fixture
def lms(key):
    with StandIn() as lms:
        lms.tool_keys, lms.now = {"keys": [key.jwk]}, 0
        lms.enrol("u")
        platform = Platform(lms.issuer, lms.client_id, "1", "", lms.token_url, "")
        lms.client = services.ServiceClient(platform, key, clock=lambda: lms.now)
        lms.read = lambda url=lms.members_url: list(
            lms.client.pages(url, members.SCOPE, members.MEDIA_TYPE)
        )
        yield lms


def test_a_token_is_kept_until_it_expires_or_is_withdrawn(lms):
    for now, tokens in ((0, 1), (3000, 1), (3590, 2)):
        lms.now = now
        lms.read()
        assert lms.requests.count("token") == tokens
    lms.tokens.clear()
    assert lms.read() and lms.requests.count("token") == 3


@pytest.mark.parametrize(
    ("endpoint", "status", "kind"),
    [
        ("members", 429, services.RateLimited),
        ("members", 503, services.Unreachable),
        ("members", 404, services.Refused),
        ("token", 400, services.NoToken),
    ],
)
def test_failures_are_typed(lms, endpoint, status, kind):
    lms.fail(endpoint, status, retry_after="7")
    with pytest.raises(kind) as caught:
        lms.read()
    assert (caught.value.status, caught.value.retry_after) == (status, 7)
    assert ("/lti/keys" in str(caught.value)) == (endpoint == "token")


def test_replies_and_pages_that_never_end_or_lead_elsewhere(lms):
    done = threading.Event()

    def trickle():
        while not done.wait(0.01):
            yield b" "

    @Request.application
    def app(request):
        if request.path == "/slow":
            return Response(trickle())
        later = request.url if request.path == "/circle" else lms.members_url
        return Response("{}", headers={"Link": f'<{later}>; rel="next"'})

    server = make_server("127.0.0.1", 0, app, threaded=True)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    url = f"http://127.0.0.1:{server.server_port}"
    try:
        with pytest.raises(services.Unreachable):
            services.fetch(f"{url}/slow", seconds=0.1)
        for path in ("circle", "away"):
            with pytest.raises(services.BadReply):
                lms.read(f"{url}/{path}")
        assert "members" not in lms.requests
    finally:
        done.set()
        server.shutdown()
        server.server_close()


def test_only_https_and_loopback_are_safe():
    safe = ["https://lms.example/a", "http://localhost:1/", "http://[::1]/"]
    unsafe = ["http://lms.example", "http://lms.example\\@localhost/", "file:///a", "https://[", ""]
    assert [url for url in safe + unsafe if services.is_safe_address(url)] == safe
