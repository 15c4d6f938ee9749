"""`autograder lti`"""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from autograder.cli import options
from autograder.cli.printing import say
from autograder.model.errors import WrongCall

if TYPE_CHECKING:
    from autograder.gradebook.database import Gradebook
    from autograder.gradebook.lti_platforms import Platform

NONE_YET = "No LMS is registered. Run `autograder lti add`, or open the server's LMS page."


def _text(_: click.Context, __: click.Parameter, value: str | None) -> str:
    """Pasted values bring spaces, and an unset shell variable brings nothing."""
    if value is not None and not (value.strip() and value.strip().isprintable()):
        raise click.BadParameter("it is empty, or holds a character that cannot be seen.")
    return (value or "").strip()


def _url(context: click.Context, parameter: click.Parameter, value: str) -> str:
    from autograder.lms.lti.services import is_safe_address

    if " " in (url := _text(context, parameter, value)) or not is_safe_address(url):
        raise click.BadParameter(f"{url} must be an https:// address, or one on this machine.")
    return url


which_issuer = click.option("--issuer", callback=_text, help="Which LMS, if there are several.")
which_client = click.option("--client-id", callback=_text, help="Likewise.")


@click.group()
def lti() -> None:
    """Let an LMS sign people in and take grades (LTI 1.3)."""


@lti.command()
@click.option("--issuer", required=True, callback=_text, help="The LMS's platform id.")
@click.option("--client-id", required=True, callback=_text, help="The LMS's id for this tool.")
@click.option("--deployment-id", required=True, callback=_text, help="Its id for the installation.")
@click.option("--auth-url", required=True, callback=_url, help="Where it signs people in.")
@click.option("--token-url", required=True, callback=_url, help="Where it gives access tokens.")
@click.option("--keys-url", required=True, callback=_url, help="Where it lists its public keys.")
@click.option("--context-id", callback=_text, help="The one LMS course that may launch.")
@options.out
def add(
    issuer: str,
    client_id: str,
    deployment_id: str,
    auth_url: str,
    token_url: str,
    keys_url: str,
    context_id: str,
    out: Path,
) -> None:
    """Register an LMS, or correct its registration.

    Without --context-id nobody gets in until you link a course. The server may be running.
    """
    from autograder.gradebook.database import open_gradebook
    from autograder.gradebook.lti_platforms import Platform
    from autograder.lms.lti import tool_key
    from autograder.service import lti_course

    given = Platform(issuer, client_id, deployment_id, auth_url, token_url, keys_url, context_id)
    with open_gradebook(out, create=True) as book:
        tool_key.load(out)
        _describe(lti_course.register(book, given))
        _say_addresses(book)


@lti.command()
@click.argument("context_id", callback=_text)
@click.option("--deployment-id", callback=_text, help="If the registration has none yet.")
@which_issuer
@which_client
@options.out
def link(context_id: str, deployment_id: str, issuer: str, client_id: str, out: Path) -> None:
    """Link the one LMS course that may launch. A refused launch shows its id."""
    from msgspec.structs import replace

    from autograder.gradebook.database import open_gradebook, transaction
    from autograder.service import lti_course

    with open_gradebook(out) as book, transaction(book):
        platform = _the_one(book, issuer, client_id)
        if not (deployment_id := deployment_id or platform.deployment_id):
            raise WrongCall("Give --deployment-id too. The page of a refused launch shows it.")
        platform = replace(platform, context_id=context_id, deployment_id=deployment_id)
        platform = lti_course.link_course(book, platform)
    _describe(platform)


@lti.command("list")
@options.out
def listing(out: Path) -> None:
    """Show the registrations, and this tool's addresses."""
    from autograder.gradebook import lti_platforms
    from autograder.gradebook.database import open_gradebook

    with open_gradebook(out) as book:
        platforms = lti_platforms.everything(book)
        for platform in platforms:
            _describe(platform)
        if not platforms:
            say(NONE_YET)
        _say_addresses(book)


@lti.command()
@which_issuer
@which_client
@options.out
def remove(issuer: str, client_id: str, out: Path) -> None:
    """End a registration, its sessions and its staff's roles. Students, work and grades stay."""
    from autograder.gradebook.database import open_gradebook
    from autograder.service import lti_course

    with open_gradebook(out) as book:
        platform = _the_one(book, issuer, client_id)
        lti_course.remove(book, platform)
    say(f"Removed {_name(platform)}. It signs nobody in, and gets no more grades.")


def _the_one(book: "Gradebook", issuer: str, client_id: str) -> "Platform":
    from autograder.gradebook import lti_platforms

    if not (platforms := lti_platforms.everything(book)):
        raise WrongCall(NONE_YET)
    found = [p for p in platforms if issuer in ("", p.issuer) and client_id in ("", p.client_id)]
    if len(found) != 1:
        names = "; ".join(map(_name, platforms))
        raise WrongCall(f"Give the --issuer and --client-id of one of these: {names}.")
    return found[0]


def _name(platform: "Platform") -> str:
    return f"{platform.issuer}, client {platform.client_id}"


def _describe(platform: "Platform") -> None:
    say(f"Registered: {_name(platform)}, deployment {platform.deployment_id or 'not known yet'}")
    if platform.context_id:
        title = f" ({platform.context_title})" if platform.context_title else ""
        say(f"  Linked course: {platform.context_id}{title}")
    else:
        say("  No course is linked, so nobody gets in yet. Open the tool from your LMS course:")
        say("  the page that refuses you says how to link it.")


def _say_addresses(book: "Gradebook") -> None:
    from autograder.lms.lti.registration import Addresses
    from autograder.service import address

    url = address.current(book)
    ours = Addresses.at(url)
    say(f"Login URL:             {ours.login}")
    say(f"Tool and redirect URL: {ours.launch}")
    say(f"Public keys URL:       {ours.keys}")
    say(f"Deep linking URL:      {ours.choose}")
    if not address.is_public(url):
        say("These are on this machine only. For a real LMS, run `autograder serve --url URL`.")
