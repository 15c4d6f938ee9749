"""Does once, in the parent, what is slow the first time, so that no kernel has to."""

import multiprocessing
from contextlib import suppress
from importlib import import_module
from pathlib import Path

from autograder.sandbox.guest import semaphores
from autograder.sandbox.messages import RunCell, SandboxError
from autograder.sandbox.shell.cosmetic_libraries import nothing
from autograder.sandbox.shell.interpreter import Shell, new_shell
from autograder.sandbox.shell.stand_ins import GraderStandIn

# Jupyter has imported these, so there `import logging` is enough to use `logging.handlers`.
AS_IN_JUPYTER = """
    collections.abc concurrent.futures.thread ctypes.util dateutil.parser dateutil.tz email.utils
    html.entities http.client importlib.abc importlib.machinery importlib.metadata
    importlib.resources importlib.util logging.config logging.handlers multiprocessing.connection
    packaging.version urllib.error urllib.parse urllib.request xml.etree.ElementTree
    xml.parsers.expat
"""
CELL = """
import numpy as np

A = np.random.default_rng(0).normal(size=(3, 3))
np.linalg.pinv(A), np.linalg.lstsq(A, A[0]), np.linalg.inv(A), np.allclose(A, A), str(A)
"""


def warm_shell(scratch: Path) -> Shell:
    (profile := scratch / "ipython").mkdir()
    shell = new_shell(plots=False, ipython_dir=str(profile))
    if error := shell.run(RunCell(0, CELL, 1, 0)).error:
        raise SandboxError(f"{error.kind}: {error.message}")
    import_module("autograder.probe.screening")  # a locked-down kernel cannot read our files
    for module in AS_IN_JUPYTER.split():
        with suppress(ImportError):
            import_module(module)

    # The other ways to start need sockets, and cannot see a function defined in a cell.
    multiprocessing.set_start_method("fork", force=True)
    multiprocessing.set_start_method = nothing
    semaphores.install()
    # scikit-learn lists the loaded libraries with this, and /proc is closed. It has another way.
    with suppress(ImportError):
        vars(import_module("threadpoolctl"))["_HAS_PROCFS"] = False
    return shell


def add_plots(shell: Shell) -> None:
    from autograder.sandbox.guest import warm_plots

    warm_plots.install(shell)


def finish_warming(shell: Shell, *, plots: bool) -> None:
    """Leaves the shell as one that has run no cell."""
    if plots:
        from autograder.sandbox.guest import warm_plots

        warm_plots.warm_up(shell)
    shell.reset()  # type: ignore[no-untyped-call]
    shell.user_ns["grader"] = GraderStandIn()
