from pathlib import Path

import click

from autograder.cli import options
from autograder.cli.printing import say

SHOWN = 10  # pairs
NAMED = 3  # questions of each


@click.command()
@click.argument("assignment")
@options.out
@click.option(
    "--earlier",
    multiple=True,
    type=click.Path(exists=True, path_type=Path),
    help="A folder or LMS download from an earlier term. It is remembered, and never graded.",
)
@click.option("--forget", multiple=True, metavar="TERM", help="An earlier term to take out again.")
def similarity(
    assignment: str, out: Path, earlier: tuple[Path, ...], forget: tuple[str, ...]
) -> None:
    """List the pairs of students whose answers are unusually alike. No grade changes."""
    from autograder.reports.similarity_csv import called, questions_of
    from autograder.service.similarity.listing import compare_class

    comparison, terms, path, notices = compare_class(out, assignment, earlier, forget)
    count, pairs = comparison.compared, comparison.pairs
    also = "".join(f", and {term.size:,} from {term.label}" for term in terms)
    say(f"{assignment}: compared {count:,} submission{'s' * (count != 1)}{also}.")
    for notice in notices:
        say(notice)
    if not pairs:
        say("No two are unusually alike.")
    else:
        say(f"{len(pairs):,} {'pair is' if len(pairs) == 1 else 'pairs are'} unusually alike:")
        for pair in pairs[:SHOWN]:
            both = " and ".join(called(comparison.sides[work]) for work in (pair.a, pair.b))
            questions = questions_of(pair)
            more = f" and {len(questions) - NAMED} more" * (len(questions) > NAMED)
            say(f"  {pair.score:6.1f}  {both}: {', '.join(questions[:NAMED])}{more}")
        if len(pairs) > SHOWN:
            say(f"  and {len(pairs) - SHOWN:,} more")
        say("That does not say why. See each pair under Similarity in `autograder review`.")
    say(f"Wrote {path}")
