"""The course server's address, which every personal link begins with."""

from urllib.parse import urlsplit

from autograder.gradebook import settings
from autograder.gradebook.database import Gradebook
from autograder.model.errors import WrongCall

HOST, PORT = "127.0.0.1", 8760
LOOPBACK = (HOST, "localhost")
SETTING = "address"


def checked(url: str) -> str:
    """The address in its plain form, if keys and grades may travel to it."""
    example = "such as https://grader.example.edu"
    try:
        parts = urlsplit(url.strip())
        host, port = (parts.hostname or "").encode("idna").decode(), parts.port
    except ValueError as error:
        raise WrongCall(f"--url {url} is not an address {example}: {error}.") from error
    if parts.scheme != "https" and not (parts.scheme == "http" and host in LOOPBACK):
        raise WrongCall(
            f"--url {url} must start with https://, or keys and grades would travel in the clear. "
            "Put a proxy with TLS in front of the server, as docs/server.md shows."
        )
    if not host or ":" in host or " " in host:
        raise WrongCall(f"--url {url} needs a host's name, {example}.")
    if parts.path.strip("/") or parts.query or parts.fragment or parts.username:
        raise WrongCall(f"--url {url} must end after its host and port, {example}.")
    return f"{parts.scheme}://{host}" + (f":{port}" if port else "")


def local(port: int = PORT) -> str:
    return f"http://{HOST}:{port}"


def is_public(url: str) -> bool:
    return url.startswith("https://")


def current(book: Gradebook) -> str:
    return settings.get(book, SETTING) or local()


def remember(book: Gradebook, url: str) -> None:
    """A trial on this machine does not replace the public address."""
    if is_public(url) or not is_public(current(book)):
        settings.put(book, SETTING, url)


def link(url: str, key: str) -> str:
    return f"{url}/sign-in?token={key}"
