"""Does once, in the parent, what is slow the first time, so that no kernel has to."""

from collections.abc import Callable

from autograder.sandbox.guest.answers import Answers
from autograder.sandbox.guest.capture import Capture
from autograder.sandbox.messages import Call, Read, RunCell, SandboxError
from autograder.sandbox.wire import pack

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


def warm_up(run: Callable[[RunCell], Capture], answers: Answers) -> None:
    for source in CELLS:
        if error := run(RunCell(0, source, 1, 0)).error:
            raise SandboxError(f"{error.kind}: {error.message}")
    nothing = pack(((), {}), id)
    for request in (Read("draw"), Call(0, nothing, draw=True)):
        answers.ask(request, lambda _: nothing)
