"""What `verify` does and prints. `build` does it first."""

from collections.abc import Sequence
from pathlib import Path

from rich.console import Console
from rich.table import Table
from rich.text import Text

from autograder.authoring import verification
from autograder.cli.printing import progress_bar, say
from autograder.formats.native.course import assignment_names, load_native
from autograder.formats.native.starter import make_starter
from autograder.model.errors import Problem
from autograder.notebooks.reader import read_notebook
from autograder.sandbox.host import protection
from autograder.service.workers.pool import open_pool
from autograder.service.workers.worker_config import WorkerConfig


def prove(
    root: Path, names: Sequence[str], *, seeds: int = 3, jobs: int | None, no_sandbox: bool
) -> None:
    """Raises Problem unless every assignment named, or else every one there is, passes."""
    sandbox = protection.choose(no_sandbox=no_sandbox)
    packages = [load_native(root, name) for name in names or assignment_names(root) or [""]]
    faults = []
    for package in packages:
        name = package.assignment.name
        brief = WorkerConfig(package, sandbox, (str(root.resolve()),))
        with open_pool(jobs) as pool:
            starter = read_notebook(make_starter(root, name), name)
            cases = list(verification.cases(package, starter, seeds))
            results = pool.grade(brief, ((case, case.job) for case in cases))
            slips = verification.slips(package, progress_bar(results, len(cases), name))
        broken = [slip for slip in slips if not slip.question]
        slips = [slip for slip in slips if slip.question]
        known = len(package.answers)
        tried = f"{known} known answer{'s' * (known != 1)}, {seeds} seed{'s' * (seeds != 1)}"
        outcome = f"{len(slips)} slipped through" if slips else "failed" if broken else "passed"
        say(f"{name}: {outcome} ({tried})")
        for slip in broken:
            say(f"A check is broken (tried on {slip.answer}). {slip.what}")
        if broken:
            faults.append(f"Mend the broken check{'s' * (len(broken) > 1)} of {name}.")
        if slips:
            faults.append(f"The checks of {name} misjudge the answers above.")
            table = Table("Question", "Answer", "What happened", show_lines=True)
            for column in table.columns:
                column.overflow = "fold"
            for slip in slips:
                table.add_row(*map(Text, slip))
            Console().print(table)
    if faults:
        raise Problem(" ".join(faults))
