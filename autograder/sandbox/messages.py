"""What the host and the guest say to each other, besides the requests of `probe.link`."""

import re
from typing import Annotated

from msgspec import Meta

from autograder.model.limits import MB, Limits
from autograder.model.records import CellError, Output
from autograder.probe.link import Call, Message, Read, Text, Texts
from autograder.probe.wire import Packed
from autograder.sandbox.start_options import Protection

LEADING_BLANK_LINES = re.compile(r"(?:[ \t]*\n)*")
MAX_OUTPUTS = 500
MAX_OBSTACLES = 200
MAX_STDERR_PIECES = 200
MAX_TESTED_TEXT = 1000
ANY_NAME = "*"
# These find nothing in a folder that is not here, and raise no error.
LOOKS_FOR_FILES = re.compile(r"\b([ir]?glob|walk|exists|is_?file|is_?dir|ismount)\b")
ON_ANOTHER_MACHINE = re.compile(r"(?:\w+://|[A-Za-z]:[/\\]|~/|\.\./|/\w+/)\S")
MAX_IMAGE_BYTES = 20 * MB
# What a notebook's cells start from. It is public: a notebook can read back any seed it is given.
NOTEBOOK_SEED = 20_011


# To the warm parent, which is trusted.


class Setup(Message):
    limits: Limits
    protection: Protection
    secrets: tuple[str, ...]
    # For an assignment whose tests are otter's own: the module whose `run_case` runs one.
    otter_module: str = ""
    warm_plots: bool = True  # whether enough figures will be drawn to repay warming for them


class Preload(Message):
    modules: tuple[str, ...]


class StartKernel(Message):
    """Comes with the kernel's socket and the pipe for its output."""

    seed: int
    libraries: tuple[tuple[str, ...], ...] = ()  # to be imported already, a family at a time
    pass_over: bool = True
    figures: bool = True
    is_template: bool = False  # it is for given cells alone, and may be kept


class KeepTemplate(Message):
    """The kernel stays, to be copied once the grader closes its socket."""


class CopyTemplate(Message):
    """Starts a kernel as `StartKernel` does, where a template stands."""

    pid: int
    reopen: dict[int, str]  # the files that it has open
    figures: bool = True


class DropTemplate(Message):
    pid: int


class EndKernel(Message):
    pass


class Done(Message):
    number: int = 0  # a process id, or an exit code
    text: str = ""  # the private folder, or what went wrong
    failed: bool = False


ParentRequest = (
    Setup | Preload | StartKernel | EndKernel | KeepTemplate | CopyTemplate | DropTemplate
)


# To a kernel.


class MoveIn(Message):
    """The first message. What passes through a parent would stay in its memory, for the next."""

    own: dict[str, bytes]  # the student's files
    names: tuple[str, ...]  # of those, and of the supplied ones
    personal: dict[str, str]  # the student's cells, by what a template ran in their place


class RunCell(Message):
    number: int
    source: str
    first_line: int
    text_allowance: int
    prelude: str = ""  # run first, unseen
    asks: bool = False  # whether `grader.check` sends a `CheckAsked`
    plots: tuple[str, ...] = ()  # as `Segment.plots`
    is_test: bool = False  # the reply has a `Tested`, and no outputs

    @property
    def blank_lines(self) -> int:
        """Those that it begins with, which IPython drops."""
        blank = LEADING_BLANK_LINES.match(self.source)
        return blank[0].count("\n") if blank else 0


class RunOtterCase(Message):
    """Answered as a cell is, with an error if the case fails."""

    name: str
    source: str
    case: int


class Resume(Message):
    """The cell that sent a `CheckAsked` goes on."""


class StartCheck(Message):
    seed: int
    in_place: bool = False  # the kernel makes every call itself, and is then thrown away


class Fork(Message):
    """Comes with a socket, on which a fork of the kernel answers the rest of the check."""

    scratch: bool = False  # the fork serves as a kernel that shows nothing, until `EndCheck`


class EndCheck(Message):
    pass


class Lend(Message):
    """Binds a name in a scratch kernel. It is answered as a cell is."""

    name: str
    value: Packed | None = None  # without one, to a function that sends each call as a `LentCall`
    parameters: dict[str, bool] | None = None  # of that function, and whether each is required


class LentResult(Message):
    outcome: Packed  # as `probe.lent` packs it


Request = RunCell | RunOtterCase | StartCheck | Fork | EndCheck | Lend | Read | Call


# From a kernel, which is not trusted.


class Obstacle(Message):
    """Something that the student's machine could do, and the grader cannot."""

    reason: Text  # completes "It was passed over, as ..."
    cell: int | None = None
    line: int | None = None
    names: Annotated[tuple[Text, ...], Meta(max_length=200)] = ()  # what it may have set or changed
    module: Text = ""  # if a library is missing


class Fault(Message):
    """Our own code in the kernel failed."""

    text: Text


class CheckAsked(Message):
    """A cell has called `grader.check`, and waits for otter's cases and then for `Resume`."""

    name: Text


class LentCall(Message):
    """A lent function was called, and waits for a `LentResult`."""

    name: Text  # empty where this is the result of a function that was passed to it
    arguments: Packed
    fits: bool = True  # False where they may make sense only for the student's own function


class Interrupted(Message):
    """A call gave way to an interrupt."""


Excerpt = Annotated[str, Meta(max_length=MAX_TESTED_TEXT)]


class Tested(Message):
    """What a cell that is a test did, besides any error."""

    stderr: Annotated[tuple[Excerpt, ...], Meta(max_length=MAX_STDERR_PIECES)] = ()
    value: Excerpt = ""  # of its last line, as Jupyter would show it
    line: int = 0  # the lowest of its own lines that the error passed through
    compared: tuple[Excerpt, Excerpt, Excerpt] | None = None  # the code, its value, the right one


class CellRan(Message):
    outputs: Annotated[tuple[Output, ...], Meta(max_length=MAX_OUTPUTS)]
    error: CellError | None
    notes: Texts
    cut: bool
    left_running: bool
    out_of_memory: bool
    obstacles: Annotated[tuple[Obstacle, ...], Meta(max_length=MAX_OBSTACLES)] = ()
    tested: Tested | None = None


class CheckEnded(Message):
    exit_code: int
    left_running: bool


class NeedsFork(Message):
    """The kernel will not make this call itself, as it might change the notebook."""

    # It needs the notebook's threads, which a fork lacks. Asked again, the kernel makes the call.
    # A fork says so too, and the check then starts again in the kernel.
    in_place: bool = False


class SandboxError(Exception):
    """The sandbox itself failed, which is never the student's fault."""
