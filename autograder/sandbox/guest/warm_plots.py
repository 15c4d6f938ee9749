"""Draws once in the parent, since the first figure costs far more than the second."""

# A locked-down kernel cannot read our files, so all that it needs for plots is imported here.
from autograder.probe import figures  # noqa: F401
from autograder.probe.link import Call, Read
from autograder.probe.matplotlib_internals import building, ready_made
from autograder.probe.namespace import Answers
from autograder.probe.wire import pack
from autograder.sandbox.guest import warm_style  # noqa: F401
from autograder.sandbox.messages import RunCell, SandboxError
from autograder.sandbox.shell import figure_png
from autograder.sandbox.shell.interpreter import Shell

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
""",
    "draw()\nplt.legend();",
)


def install(shell: Shell) -> None:
    figure_png.install(shell)
    building.install()


@ready_made.eagerly()
def warm_up(shell: Shell) -> None:
    for source in CELLS:
        if error := shell.run(RunCell(0, source, 1, 0)).error:
            raise SandboxError(f"{error.kind}: {error.message}")
    figure_png.learn_tick_labels()
    answers, empty = Answers(shell.user_ns), pack(((), {}), id)
    for request in (Read("draw"), Call(0, empty, draw=True)):
        answers.ask(request, lambda _: empty)
