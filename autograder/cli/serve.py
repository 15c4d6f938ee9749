"""`autograder serve`"""

import signal
from contextlib import suppress
from pathlib import Path

import click

from autograder.cli import options
from autograder.cli.printing import say
from autograder.service import address


@click.command()
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=address.PORT,
    show_default=True,
    help="The port on 127.0.0.1; 0 picks a free one.",
)
@click.option("--url", default="", help="The public https address of a proxy that leads here.")
@options.out
def serve(port: int, url: str, out: Path) -> None:
    """Run the course server, where students hand in and staff mark."""
    from autograder.web.course_server import serving

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), serving(Path(), out, port, url) as running:
        behind = f", for the proxy at {running.url}" if running.url != running.local else ""
        say(f"Listening on {running.local}{behind}")
        if not running.has_accounts:
            say(f"Nobody can sign in yet: autograder links --roster FILE --to FILE --out {out}")
        say("Ctrl-C stops the server.")
        running.server.run()
    say("Stopped. Uploads that wait are graded at the next start.")
