"""Does once, in the parent, what is slow the first time, so that no kernel has to."""

import multiprocessing
from contextlib import suppress
from importlib import import_module
from pathlib import Path

from autograder.probe.link import Call, Read
from autograder.probe.namespace import Answers
from autograder.probe.wire import pack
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
    urllib.error urllib.parse urllib.request xml.etree.ElementTree xml.parsers.expat
"""
CELLS = (
    """
import numpy as np
import matplotlib.pyplot as plt

def draw():
    x = np.linspace(-1, 1, 9)
    plt.contour(x, x, np.add.outer(x, x * x))
    plt.scatter(x, x)
    plt.plot(x, x, "o-", label="a")
    plt.xlabel("$x_1$")
    plt.title("A title")

A = np.random.default_rng(0).normal(size=(3, 3))
np.linalg.pinv(A), np.linalg.lstsq(A, A[0]), np.linalg.inv(A), np.allclose(A, A), str(A)
""",
    "draw()\nplt.legend();",
)


def warm_shell(scratch: Path) -> Shell:
    (profile := scratch / "ipython").mkdir()
    shell = new_shell(ipython_dir=str(profile))
    for source in CELLS:
        if error := shell.run(RunCell(0, source, 1, 0)).error:
            raise SandboxError(f"{error.kind}: {error.message}")
    answers, empty = Answers(shell.user_ns), pack(((), {}), id)
    for request in (Read("draw"), Call(0, empty, draw=True)):
        answers.ask(request, lambda _: empty)
    shell.reset()  # type: ignore[no-untyped-call]
    shell.user_ns["grader"] = GraderStandIn()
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
