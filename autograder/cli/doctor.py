import click


@click.command()
def doctor() -> None:
    """Say which protections this machine has, and what to do where one is missing."""
    from autograder.service.machine_check import examine

    for finding in examine():
        click.echo(f"{'ok' if finding.good else 'NO':4}{finding.subject}: {finding.text}")
