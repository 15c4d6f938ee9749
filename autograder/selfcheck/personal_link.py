"""The student's link to the course server: asked for without echo, and kept in a private file."""

import getpass
import ipaddress
import re
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import msgspec
from platformdirs import user_config_path

from autograder.model.errors import Problem
from autograder.model.files import write_whole

NOT_A_LINK = "that is not a personal link. Copy the whole link from your course's message."
SIGN_IN = "/sign-in"


@dataclass(frozen=True)
class Link:
    server: str
    key: str = field(repr=False)


def read_link(text: str) -> Link:
    """No message quotes the text, since a message is saved in the notebook."""
    try:
        parts = urlsplit(text.strip().strip("<>\"'"))
        (key,) = parse_qs(parts.query)["token"]
        _ = parts.port  # raises unless it is a number
    except (KeyError, ValueError):
        raise Problem(NOT_A_LINK) from None
    is_whole = parts.hostname and parts.path.endswith(SIGN_IN) and re.fullmatch(r"[\w.~-]+", key)
    if not is_whole or not key.isascii() or re.search(r"[@\\]", parts.netloc):
        raise Problem(NOT_A_LINK)
    server = f"{parts.scheme}://{parts.netloc}{parts.path.removesuffix(SIGN_IN)}"
    if parts.scheme != "https" and not (parts.scheme == "http" and _is_loopback(server)):
        raise Problem("the link does not start with https://, so your key would not be private.")
    return Link(server, key)


def _is_loopback(server: str) -> bool:
    host = urlsplit(server).hostname or ""
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"


def links_file() -> Path:
    return user_config_path("notebook-autograder", appauthor=False) / "links.json"


def link_for(handout: Path, *, ask_again: bool = False) -> Link:
    """A new folder is never sent to a known server unasked: it may be another course's."""
    known = _known()
    if str(handout) in known and not ask_again:
        return known[str(handout)]
    last = next(reversed(known.values()), None)
    offer = f", or press Enter to use the one for {last.server}" if last else ""
    try:
        typed = getpass.getpass(f"Paste your personal link{offer}: ")
    except (EOFError, NotImplementedError):  # the second is a kernel with nobody at it
        raise Problem("your personal link is needed. Run this cell yourself in Jupyter.") from None
    return last if last and not typed.strip() else read_link(typed)


def remember(handout: Path, link: Link) -> None:
    """A renewed key replaces the old one in every folder of that server."""
    known = {folder: link if old.server == link.server else old for folder, old in _known().items()}
    known.pop(str(handout), None)
    _keep(known | {str(handout): link})


def forget(link: Link) -> None:
    _keep({folder: other for folder, other in _known().items() if other != link})


def _known() -> dict[str, Link]:
    try:
        return msgspec.json.decode(links_file().read_bytes(), type=dict[str, Link])
    except (OSError, msgspec.DecodeError):
        return {}


def _keep(known: dict[str, Link]) -> None:
    with suppress(OSError):  # the link is then asked for again
        write_whole(links_file(), msgspec.json.encode(known), private=True)
