"""A kernel that is forked after the given cells is as one that ran them, and shares nothing."""

import os
import random
import re
import signal
import tempfile
from contextlib import closing
from pathlib import Path

import pytest

from autograder.model.limits import Limits
from autograder.notebooks.code import Segment
from autograder.probe.matplotlib_internals import shortcuts
from autograder.sandbox.guest.signal_relay import SignalRelay
from autograder.sandbox.host import personal_cells, protection, steady_cells
from autograder.sandbox.host.given_cells import MAX_TEMPLATES, Given, GivenSession
from autograder.sandbox.host.session import Session
from autograder.sandbox.host.warm_parent import WarmParent
from autograder.sandbox.messages import Setup

DATA = {
    "table.csv": b"1,2\n3,4\n5,6\n",
    "more/notes.txt": b"first\nsecond\nthird\n",
    "helper.py": b"import time\ndef clock(): return time.time()\ndef double(x): return 2 * x\n",
}
IMPORTS = "import logging, mmap, os, random, socket, sys, threading, numpy as np"
GIVEN = [
    "table = np.loadtxt('table.csv', delimiter=',')\ntable",
    "print(random.random(), np.random.rand(), np.random.default_rng().random())",
    "notes = open('more/notes.txt', 'rb', buffering=0)\nnotes.readline()",
    "log = logging.Logger('log')\nlog.addHandler(logging.StreamHandler(sys.stdout))",
    "import absent\n%pip install absent",
    "from helper import clock, double\nos.write(1, b'raw')",
    "print('x' * 3000)",
    "np.loadtxt('C:/Users/me/table.csv', delimiter=',').sum()",
]
OWN = [
    "table[0] += 1\ntable",
    "random.random(), np.random.rand(), np.random.default_rng().random()",
    "notes.readline()",
    "log.warning('said')",
    "absent.f()",
    "In[1:], _, get_ipython().execution_count",
    "print('y' * 3000)",
    "sorted(os.listdir()), open('table.csv').read(), len(os.listdir('more'))",
    "open('table.csv', 'a').write('7,8\\n'), open('more/new', 'w').write('z')",
    "open('/home/me/work.ipynb').read()",
    "os._exit(0)",
]
LOOK = """
import os
paths = ['.', *sorted(os.path.join(d, n) for d, a, b in os.walk('.') for n in a + b)]
found = [(p, s.st_mode, s.st_nlink, s.st_size, s.st_mtime) for p in paths for s in [os.lstat(p)]]
found[0] = found[0][:3]  # the folder itself is never made anew
read_at = os.stat('table.csv').st_atime
print(found, read_at, [open(p).read() for p in paths if os.path.isfile(p)], notes.readline())
"""
MAPPED = """
file = open('table.csv', 'r+b')
view = mmap.mmap(file.fileno(), 0)
view[0] = view[0] + 1
"""
TRACES = [
    "open('table.csv').read(), notes.read()",
    "open('table.csv', 'r+').write('9')",
    "os.truncate('table.csv', 3)",
    MAPPED,
    MAPPED + "a, b = socket.socketpair()\nsocket.send_fds(a, [b'.'], [b.fileno(), file.fileno()])",
    "os.link('table.csv', 'more/twin')\nopen('more/twin', 'r+').write('9')\nos.remove('more/twin')",
    "os.rename('more', 'm')\nos.mkdir('more', 0o700)\nos.rename('m/notes.txt', 'more/notes.txt')",
    "os.remove('table.csv')\nos.symlink('more/notes.txt', 'table.csv')",
    "os.chmod('table.csv', 0)\nos.utime('table.csv', (1, 1))",
    "os.makedirs('more/a/b')\nos.mkdir('locked', 0)\nos.mkfifo('pipe')",
    "for n in range(200): open(f'more/{n:0100}', 'w').close()",
]


def start_parent(scratch):
    parent = WarmParent(scratch)
    parent.set_up(Setup(Limits(text_kb=8), protection.choose(), ()))
    return closing(parent)


@pytest.fixture(scope="module")
def parent():
    """On tmpfs if there is one, where a file's times show the least."""
    memory = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None
    with start_parent(Path(tempfile.mkdtemp(dir=memory))) as parent:
        yield parent


@pytest.fixture
def given_with(parent):
    made = []

    def make(*cells):
        made.append(Given(parent, DATA, [IMPORTS, *cells]))
        return made[-1]

    yield make
    for given in made:
        given.free_memory()
        assert not given.templates


needs_landlock = pytest.mark.skipif(not protection.landlock_version(), reason="needs Landlock")


def run(session, *cells, first=1):
    with closing(session):
        done = [session.run_cell(Segment(n, 1, c)) for n, c in enumerate([IMPORTS, *cells], first)]
    return [(ran.outputs, ran.error, ran.notes, ran.obstacles, ran.lost) for ran in done]


def printed(session, *cells):
    outputs, error, *_ = run(session, *cells)[-1]
    return error.kind if error else "".join(output.text for output in outputs).strip()


def depths(given):
    return sorted(len(template.steps) for template in given.templates.values())


@needs_landlock
@pytest.mark.parametrize("seed", range(3))
def test_every_notebook_does_as_if_run_anew(parent, given_with, seed):
    chance = random.Random(seed)
    opening = chance.sample(GIVEN, len(GIVEN))
    notebooks = []
    for number in range(8):
        cells = opening[: chance.choice([len(opening), chance.randrange(9)]) if number else None]
        cells += chance.sample(OWN, 6)
        own = chance.choice([{}, {"work.ipynb": b"{}"}, {"absent.py": b""}]) if number else {}
        notebooks.append((cells, own, chance.choice([1, 1, 1, 2]) if number else 1))
    anew = [run(Session(parent, own | DATA), *cells, first=n) for cells, own, n in notebooks]
    given = given_with(*GIVEN)
    forked = [run(GivenSession(given, own), *cells, first=n) for cells, own, n in notebooks]
    assert forked == anew
    assert depths(given)[-1] == 1 + len(GIVEN)


HEADER = 'NAME = ""\nTEAM = ""'
TRACES_OF_CELLS = """
import linecache
history = get_ipython().history_manager
texts = [linecache.getlines(file) for file in sorted(linecache.cache) if file.startswith('<cell')]
names = [(n, v if isinstance(v, str | int | float | list) else 0) for n, v in globals().items()]
kept = names, history.input_hist_raw, history.db_input_cache, texts, get_ipython().user_ns_hidden
__import__('zlib').crc32(ascii((*kept[:-1], kept[-1].get('_i2'))).encode()), NAME, TEAM
"""


@needs_landlock
@pytest.mark.parametrize("between", [[], ["from math import *", "a = 1", "a + 1"]])
def test_a_cell_with_the_students_name_is_as_if_run_anew(parent, given_with, between):
    headers = [
        'NAME = "Ada"\nTEAM = ["Bo", 2]  # both\n',
        "TEAM = 0; NAME = 0; pi = 3",
        "# Who?\nNAME='Zoë >>> %x!'; TEAM = None\n\nNAME = 3",
    ]
    rest = GIVEN[0], "os._exit(0)", TRACES_OF_CELLS
    notebooks = [
        (header, f"\n\ne = {n}", *between, f"# by {n}\ntau = 1", *rest)
        for n, header in enumerate(headers)
    ]
    given = given_with(HEADER, GIVEN[0], *between)
    for cells in notebooks:
        assert run(GivenSession(given, {}), *cells) == run(Session(parent, DATA), *cells)
    assert depths(given) == [5 + len(between)]
    assert not re.search(b"Ada|NAME|by 0", b"".join(*given.templates))


@needs_landlock
@pytest.mark.parametrize(
    "look", ["x = NAME", "x = globals()['NA' + 'ME']", "x = In[2]", "x = eval('NA' + 'ME')"]
)
def test_a_template_ends_above_a_cell_that_may_see_the_name(given_with, look):
    given = given_with(GIVEN[0], look)
    for name in ("Ada", "Bo", "Cy"):
        assert name in printed(GivenSession(given, {}), f"NAME = '{name}'", GIVEN[0], look, "x")
    assert depths(given) == [3]


@needs_landlock
def test_a_cell_that_sets_what_the_given_cells_use_gets_no_template(given_with):
    given = given_with("print(len('ab'))")
    for own in ("NAME = 'Ada'", "student = 'Bo'"):
        assert printed(GivenSession(given, {}), own, "print(len('ab'))", "1 + 1") == "2"
    assert printed(GivenSession(given, {}), "len = 3", "print(len('ab'))") == "TypeError"
    assert depths(given) == [3]


@needs_landlock
def test_a_template_ends_above_the_first_check(given_with):
    given = given_with(GIVEN[0])
    for _ in range(2):
        with closing(session := GivenSession(given, {})):
            for number, cell in enumerate([IMPORTS, "answer = 1", GIVEN[0], "table"], 1):
                session.run_cell(Segment(number, 1, cell))
                if "answer" in cell:
                    session.kernel()
    assert depths(given) == [1]


@pytest.mark.parametrize(
    "cell",
    [
        *("", "a = b", "a = ...", "a = 1; a", "a = b = 1", "a.b = 1", "a = f'{b}'", " a = 1"),
        *("In = 1", "a = 1; _ = 2", "a = '\\d'", "a = %pwd", "a = '''\n# b\n'''", "a = 'x"),
        *("# a\rimport os", "a = " + "[" * 900 + "]" * 900, "a = 1if 1else 2", "open = 1"),
    ],
)
def test_only_a_cell_of_literals_is_personal(cell):
    assert personal_cells.names_set(cell) is None


@needs_landlock
@pytest.mark.parametrize("font", ["monospace", "No Such Font"])
def test_a_template_that_learns_a_style_plots_as_if_run_anew(parent, given_with, font):
    style = f"import matplotlib.pyplot as plt\nplt.style.use(['bmh', {{'font.family': '{font}'}}])"
    learnt = f"len(sys.modules['{shortcuts.__name__}']._texts_by_settings)"
    plot = "plt.plot(np.random.rand(3), label='a'), plt.legend()\nplt.gcf().number"
    given, anew = given_with(style), run(Session(parent, DATA), style, plot)
    for _ in range(2):
        assert run(GivenSession(given, {}), style, plot) == anew
    before, after = (
        int(printed(each, style, learnt)) for each in (Session(parent, {}), GivenSession(given, {}))
    )
    assert after - before == (font == "monospace")


@needs_landlock
@pytest.mark.parametrize("font", ["cmr10", "No Such Font"])
def test_a_style_warns_as_if_run_anew_once_its_silence_is_lifted(parent, given_with, font):
    style = (
        f"import logging, warnings, matplotlib.pyplot as plt\nplt.rc('font', family='{font}')\n"
        "warnings.simplefilter('ignore'), logging.disable()"
    )
    plot = "warnings.resetwarnings(), logging.disable(0)\nplt.title('A title');"
    given = given_with(style)
    first, forked = (run(GivenSession(given, {}), style, plot) for _ in range(2))
    assert first == forked
    assert font in printed(GivenSession(given, {}), style, plot)
    assert depths(given) == [2]


@needs_landlock
def test_the_cells_run_once_for_notebooks_and_replays(given_with):
    load = "who = getattr(os, 'get' + 'pid')()"
    given = given_with(load)
    cells = (load, "os._exit(0)", "who")
    first, *later = (printed(GivenSession(given, {}), *cells) for _ in range(3))
    (template,) = given.templates.values()
    assert later == [str(template.start.pid)] * 2 and first not in later
    run(session := GivenSession(given, {}), load, "who")
    assert session.ready_made == session.history[:2]
    assert printed(GivenSession(given, {}, libraries=(("json",),)), *cells) not in later


def test_no_notebook_leaves_a_trace_for_the_next(given_with):
    given = given_with(GIVEN[2])
    clean = printed(GivenSession(given, {}), GIVEN[2], LOOK)
    assert "second" in clean
    for trace in TRACES:
        assert not run(GivenSession(given, {}), GIVEN[2], trace)[-1][1]
        assert printed(GivenSession(given, {}), GIVEN[2], LOOK) == clean, trace


def test_no_notebook_moves_a_file_that_the_next_finds_open(given_with):
    offsets = """
import contextlib
for descriptor in range(3, 64):
    with contextlib.suppress(OSError):
        print(os.lseek(descriptor, 1, os.SEEK_CUR))
"""
    given = given_with()
    anew, *forked = (printed(GivenSession(given, {}), offsets) for _ in range(3))
    assert sorted(anew.split()) == sorted(forked[0].split()) == sorted(forked[1].split())


@needs_landlock
def test_a_template_may_have_drawn_in_a_new_font(parent, given_with):
    draw = "import matplotlib.pyplot as plt\nplt.title('Given', weight='bold', family='serif');"
    cells = draw, draw.replace("Given", "Own")
    given = given_with(draw)
    anew, forked = (run(GivenSession(given, {}), *cells) for _ in range(2))
    assert forked == anew and depths(given) == [2]


def test_a_students_folder_does_not_take_a_supplied_files_place(given_with):
    own = {"table.csv/a": b"", "table.csv/b/c": b"", "more": b""}
    assert printed(GivenSession(given_with(), own), "os.path.getsize('table.csv')") == "12"


def test_what_an_ended_kernel_asked_is_not_left_for_the_next():
    relay = SignalRelay()
    relay.kill(os.getpid(), 0)
    relay.forget()
    with pytest.raises(BlockingIOError):
        os.read(relay._requests, 1)


def test_data_that_is_only_read_stays_in_place(parent, given_with):
    given = given_with()
    run(GivenSession(given, {}))
    held = os.open(parent.folder / "table.csv", os.O_PATH)
    run(GivenSession(given, {"table.csv": b"mine"}), GIVEN[0], "open('out', 'w').write('.')")
    assert os.fstat(held).st_nlink == 1 and not (parent.folder / "out").exists()
    os.close(held)


@needs_landlock
@pytest.mark.parametrize(
    "cell",
    [
        "page = mmap.mmap(-1, 4096)",
        "view = np.memmap('table.csv', mode='c')",
        "ends = os.pipe()",
        "out = open('table.csv', 'a')",
        "open('made.txt', 'w').close()",
        "threading.Thread(target=threading.Event().wait).start()",
        "import _thread\n_ = _thread.start_new_thread(threading.Event().wait, ())",
        "open('mine.png')",
        "1 / 0",
        "open('/dev/urandom', 'rb').read(16)",
    ],
)
def test_a_template_ends_above_a_cell_that_forks_would_not_repeat(given_with, cell):
    given = given_with(cell)
    for _ in range(2):
        run(GivenSession(given, {}), cell, "0")
    assert depths(given) == [1]


@needs_landlock
def test_a_kernel_cannot_reach_its_template_or_leave_its_group(given_with):
    given = given_with()
    run(GivenSession(given, {}), "0")
    read = "try: open(f'/proc/{os.getppid()}/mem')\nexcept PermissionError: print('refused')"
    assert printed(GivenSession(given, {}), read) == "refused"
    (template,) = given.templates.values()
    run(GivenSession(given, {}), "os.kill(os.getppid(), 9)")
    leave = "os.setpgid(0, os.getppid())\nos.getppid(), os.getpgid(0) == os.getpid()"
    assert printed(GivenSession(given, {}), leave) == f"({template.start.pid}, True)"


@needs_landlock
def test_grading_goes_on_when_a_template_is_killed(given_with):
    given = given_with()
    for _ in range(2):
        run(GivenSession(given, {}), "0")
    os.kill(next(iter(given.templates.values())).start.pid, signal.SIGKILL)
    assert printed(GivenSession(given, {}), "np.arange(2)") == "array([0, 1])"
    run(GivenSession(given, {}), "0")
    with closing(GivenSession(given, {})) as session:
        for number, cell in enumerate([IMPORTS, "0"], 1):
            session.run_cell(Segment(number, 1, cell))
        os.kill(next(iter(given.templates.values())).start.pid, signal.SIGKILL)
    assert printed(GivenSession(given, {}), "np.arange(2)") == "array([0, 1])"


@needs_landlock
def test_only_the_usual_openings_have_a_template(given_with):
    given = given_with()
    for first in [*range(1, 6)] * 4:
        run(GivenSession(given, {}), "0", first=first)
    assert len(given.templates) == MAX_TEMPLATES


@pytest.mark.parametrize(
    ("cells", "steady"),
    [
        (["import time", "def f(): return time.time()", "def g(): return f()", "g()"], 3),
        (["time = [1, 2]", "print(time)", "random.seed(1)", "random.seed()"], 3),
        (["from time import perf_counter as p", "start = p()"], 1),
        (["import helper", "helper.double(1)", "helper.clock()"], 2),
        (["%matplotlib inline\n!pip install x", "!ls"], 1),
        (["x = 1", "pd.Timestamp('now')"], 1),
        (["from time import *"], 0),
        (["import glob", "files = glob.glob('*.png')"], 1),
        (["def f(:"], 0),
    ],
)
def test_steady_cells(cells, steady):
    assert steady_cells.steady_count(cells, DATA) == steady


def test_a_module_that_reads_the_clock_as_it_loads_is_not_steady():
    data = {"pack/a.py": b"import b", "b.py": b"import time\nSTART = time.time()"}
    assert steady_cells.steady_count(["x = 1", "from pack import a"], data) == 1


def test_which_of_a_students_files_the_given_cells_cannot_meet():
    code = "grader = otter.Notebook('hw.ipynb')\nos.path.exists('Mine.png')"
    names = ["hw.ipynb", "plot.png", "mine.png", "numpy.py", "matplotlibrc", "a/b.png", "LOGO.png"]
    unseen = [n for n in names if steady_cells.are_out_of_sight([n], code, ["img/logo.png"])]
    assert unseen == names[:2]


@pytest.mark.parametrize(
    "name", ['f"q{n}.png"', "'q%d.png' % n", "q + '1.png'", "f'{q}.{kind}' for kind in ['png']"]
)
def test_given_cells_may_put_the_name_of_a_students_file_together(name):
    code = f"os.path.exists({name})"
    assert not steady_cells.are_out_of_sight(["Q1.png"], code, [])
    assert steady_cells.are_out_of_sight(["q1.pdf"], code, [])
