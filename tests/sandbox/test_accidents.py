"""What works at home gets its points here, and what is lost to the grader waits for staff."""

from contextlib import closing

import pytest

from autograder.formats.native.course import load_native
from autograder.formats.protocol import Job
from autograder.model.records import Why
from autograder.sandbox.host import protection
from autograder.sandbox.messages import NOTEBOOK_SEED
from autograder.service.workers.worker import Worker
from autograder.service.workers.worker_config import WorkerConfig
from tests.sandbox.accidents import ANSWERS, ANYWHERE, AT_HOME, FILES, above, doubling
from tests.tiny import (
    FULL,
    HIDDEN,
    MASTER,
    QUADRUPLE,
    grading,
    make_course,
    notebook,
    printed,
    question,
    scores,
)

KNOWN = {
    "np.random.seed assigned": above("import numpy as np\nnp.random.seed = 42"),
    "%cd": above("%cd .\n%cd /content/drive/MyDrive"),
    "%%time": ["%%time\nimport absent\n" + ANSWERS],
    "%run of a script": doubling("%run progress.py", "return TWO * n"),
    "%store": above("y = 1\n%store y"),
    "chdir into Drive": above("import os\nos.chdir('/content/drive/MyDrive')"),
    "import after chdir": doubling(
        "import os\nos.chdir('lib')\nimport tools", "return tools.TWO * n"
    ),
    "%run of a notebook": doubling("%run helpers.ipynb", "return TWO * n"),
    "otter.export": above("from otter.export import export_notebook\nexport_notebook('a.ipynb')"),
    "an executor": doubling(
        "import concurrent.futures as c\npool = c.ThreadPoolExecutor(2)\npool.submit(abs, 1)",
        "return 2 * pool.submit(float, n).result()",
    ),
    "a Pool": doubling(
        "import multiprocessing\npool = multiprocessing.Pool(2)",
        "return 2 * pool.apply(float, [n])",
    ),
}
ACCIDENTS = KNOWN | ANYWHERE | AT_HOME


@pytest.fixture(scope="module")
def grade(tmp_path_factory):
    root = make_course(tmp_path_factory.mktemp("course"), cell_seconds=20, call_seconds=5)
    brief = WorkerConfig(load_native(root, "tiny"), protection.choose(), (str(root),))
    with closing(Worker(brief)) as worker:
        yield lambda *cells, files=FILES: worker.grade(Job(notebook(*cells), files))


@pytest.mark.parametrize("cells", ACCIDENTS.values(), ids=ACCIDENTS)
def test_an_accident_costs_nothing(grade, cells):
    run = grade(*cells)
    assert [cell.error for cell in run.cells if cell.error] == []
    assert (scores(run), run.doubts) == (FULL, ())


def test_the_cell_says_what_was_passed_over(grade):
    run = grade("\ny = 1\nimport absent\nabsent.go()\n%cd /content/hw\n1 / 0\nx = 42")
    assert run.cells[0].notes == (
        "Line 3 was passed over, as the grader does not have absent.",
        "Line 4 was passed over, as `absent` was to come from a line that was passed over.",
        "This was passed over, as the grader has no such folder: %cd /content/hw",
    )
    assert (run.cells[0].error.line, scores(run)["value"], run.doubts) == (6, 0, ())


def test_an_error_that_the_student_catches_is_theirs_to_handle(grade):
    cell = "try:\n    import tqdm_at_home\n    x = 1\nexcept ImportError:\n    x = 42"
    run = grade(cell, "try:\n    import absent\nexcept ImportError:\n    1 / 0")
    assert (scores(run)["value"], run.cells[0].notes) == (1, ())
    assert run.cells[1].error.kind == "ZeroDivisionError"


@pytest.mark.parametrize(
    "cell",
    [
        "x = 42\nimport contextlib\nwith contextlib.suppress(OSError):\n    open('a')\n    x = 1",
        "try:\n    for _ in [1]:\n        open('a')\n    x = 1\nexcept OSError:\n    x = 42",
    ],
)
def test_an_error_caught_further_out_is_not_passed_over(grade, cell):
    run = grade(cell)
    assert (scores(run)["value"], run.cells[0].notes) == (1, ())


def test_a_check_that_has_forked_can_still_use_the_notebooks_pool(tmp_path):
    hidden = HIDDEN.replace(
        "assert nb.quadruple(n) == pytest.approx(4 * n)",
        "assert nb.remember(lambda: n) == 1\n    assert nb.quadruple(n) == pytest.approx(4 * n)",
    )
    solved = "def remember(f): return 1\n" + QUADRUPLE
    master = [*MASTER[:13], *question("quadruple", 1, "quadruple, remember", solved)]
    cell = (
        "import multiprocessing.pool\npool, seen = multiprocessing.pool.ThreadPool(1), []\n"
        "def remember(f):\n    seen.append(f())\n    return len(seen)\n"
        "def quadruple(n):\n    return 4 * pool.apply(float, seen)"
    )
    with grading(make_course(tmp_path, master, hidden=hidden, call_seconds=3)) as grade:
        assert scores(grade(ANSWERS, cell)) == FULL


DOUBTED = {
    "an earlier value does not count": ["import absent\nx = absent.answer()"],
    "through another name": ["import absent\ny = absent.answer()", "x = y"],
    "a list left empty": ["import absent\nys = []\nys.append(absent.f())", "x = sum(ys)"],
    "a later error": ["import absent\nys = []\nys.append(absent.f())", "x = 0", "ys[0]\nx = 42"],
    "a file left at home": ["x = int(open('mine.txt').read())"],
    "df.append": ["import pandas as pd\nx = 42 * len(pd.DataFrame().append({'a': 1}))"],
    "np.in1d": doubling("import numpy as np", "return 2 * n * np.in1d(1, [1])[0]"),
    "a caught path": ["try: x = int(open('/Users/me/x.txt').read())\nexcept OSError: x = 0"],
    "a guard in two steps": [
        "del x\nimport os\nok = os.path.isdir('/content/drive')",
        "assert ok\nx = 42",
    ],
    "a file only if it is there": [
        "import os\nx = 0\nif os.path.exists('/content/hw/numbers.csv'): x = 42"
    ],
    "more of tqdm": doubling("from tqdm import tqdm", "tqdm([]).unpause(); return 2 * n"),
    "a search of Drive": ["import glob\nfound = glob.glob('/content/hw/*')", "x = 42 * len(found)"],
    "%store": ["%store -r y", "x = y"],
    "a name in a function": doubling("import absent", "return absent.double(n)"),
    "a star import": doubling("from absent import *", "return twice(n)"),
    "a script": doubling("open('s.py', 'w').write('import absent')\n%run s.py", "return TWO * n"),
    "another notebook": doubling("%run helpers.ipynb", "return seaborn_at_home.double(n)"),
    "an import in a function": doubling("", "import absent"),
    "a caught import": doubling("try: import absent\nexcept: absent = None", "return absent.f(n)"),
    "a caught import_module": doubling(
        "import importlib\ntry: m = importlib.import_module('absent')\nexcept: m = None",
        "return m.f(n)",
    ),
    "a caught import of a variable": doubling(
        "def load(name):\n    try: return __import__(name)\n    except ImportError: pass\n"
        "m = load('absent')",
        "return m.f(n)",
    ),
    "a mean over text": doubling(
        "import pandas as pd", "return pd.DataFrame({'a': [2 * n], 'b': ['x']}).mean()['a']"
    ),
    "a position as a label": doubling("import pandas as pd", "return pd.Series({'a': 2 * n})[0]"),
    "chained assignment": doubling(
        "import pandas as pd", "d = pd.DataFrame({'a': [0]}); d['a'][0] = 2 * n; return d.a[0]"
    ),
    "an array as a number": doubling("import numpy as np", "return float(np.array([2 * n]))"),
    "a sample of a set": doubling("import random", "return 2 * random.sample({n}, 1)[0]"),
    "find_spec": ["from importlib.util import find_spec\nx = 42 if find_spec('absent') else 0"],
    "an import into globals": doubling("globals()['m'] = __import__('absent')", "return m.f(n)"),
    "@profile in a function": doubling("", "@profile\n    def f(): return 2\n    return f() * n"),
    "an unlisted function": doubling("import scipy.stats as s", "return 2 * n * s.chisqprob(0, 1)"),
    "an unlisted method": doubling(
        "import pandas as pd", "return pd.Series([2 * n, 0]).slice_shift().sum()"
    ),
    "an unlisted keyword": doubling(
        "from pandas import Series",
        "s = Series([n, n]); return s.factorize(na_sentinel=-1)[1][0] * 2",
    ),
    "a path in a function": doubling("", "return n * int(open('/Users/me/two.txt').read())"),
    "the network in a function": doubling(
        "import urllib.request", "return urllib.request.urlopen('https://course.invalid/two')"
    ),
}
NOT_DOUBTED = {
    "beside %cd": ["%cd /content/drive\nx = 41"],
    "beside an import": ["import absent\nabsent.set_theme()\nx = 41"],
    "a misspelt name": doubling("import numpy as np", "return np.multipy(2, n)"),
    "an invented function": doubling("import numpy as np", "return np.linalg.doubled(n)"),
    "an invented method": doubling("import numpy as np", "return np.eye(2).inverse()"),
    "an invented keyword": doubling("import numpy as np", "return np.sum([n, n], dim=0)"),
    "several entries as a number": doubling("import numpy as np", "return float(np.ones(2) * n)"),
    "math on several entries": doubling(
        "import math, numpy as np", "v = np.ones(2); return math.exp(-v.T * np.eye(2) / n)"
    ),
    "uneven rows of floats": doubling("import numpy", "numpy.array([[n], [n, n]], dtype=float)"),
    "a misspelt keyword": doubling("import numpy as np", "return np.sum([n, n], axsi=0)"),
    "a table's name on an array": doubling("import numpy as np, pandas", "return np.ones(1).iloc"),
    "a keyword of the student's own": doubling("def f(n): return n", "return f(n, times=2)"),
    "a wrong value for a keyword": doubling("import numpy as np", "return np.sum([n], axis='a')"),
    "import_module of what is here": ["import importlib\nx = importlib.import_module('math').pi"],
    "a wrong answer under @profile": doubling("@profile", "return 3 * n"),
    "a label that is not there": doubling("import pandas as pd", "return pd.Series({1: n})[0]"),
    "a variable named profile": doubling("", "return profile"),
    "append on an array": doubling("import numpy as np", "return np.ones(1).append(n)"),
    "the student's own assert": doubling("", "assert n < 0"),
    "the student's own error": doubling("", "raise FileNotFoundError('no')"),
    "a wrong name for a file": doubling("", "return open('numbers.csv')"),
}


@pytest.mark.parametrize("name", DOUBTED | NOT_DOUBTED)
def test_lost_points_are_doubted_only_if_the_grader_may_be_the_cause(grade, name):
    run = grade(ANSWERS, *(DOUBTED | NOT_DOUBTED)[name])
    assert scores(run) != FULL
    assert [doubt.why for doubt in run.doubts] == [Why.PASSED_OVER] * (name in DOUBTED)


def test_an_f_string_of_a_newer_python_is_no_final_loss(grade):
    run = grade(ANSWERS, "del x", "d = {'a': 1}\nprint(f'{d['a']}')\nx = 42")
    assert scores(run) == FULL or run.doubts
    assert grade(ANSWERS, "del x", "print(f'{1}'\nx = 42").doubts == ()


def test_a_student_is_not_told_what_a_hidden_input_was(grade):
    run = grade(*doubling("", "return open(f'/content/{n}')"))
    assert "/content/" in run.doubts[0].text
    assert "/content/" not in " ".join(run.notes)


def test_an_edited_copy_of_a_supplied_file_is_noted(grade):
    edited, resaved = {"data/numbers.csv": b"42\n"}, {"data/numbers.csv": b"1,2,3\r\n"}
    run = grade(ANSWERS, files=edited)
    assert "data/numbers.csv differs" in run.notes[0]
    assert run.doubts == ()
    assert [d.why for d in grade(ANSWERS, "x = 1", files=edited).doubts] == [Why.FILE_REPLACED]
    run = grade(ANSWERS, "x = 1", files=resaved)
    assert (run.notes, run.doubts) == ((), ())


def test_a_classmates_imports_are_not_seen(grade):
    look = "import sys\nprint(len(sys.modules), hash(tuple(sorted(sys.modules))))"
    notebooks = [[look], ["import pandas", look]]
    before = [printed(grade(*cells).cells[-1]) for cells in notebooks]
    run = grade("import sys\nprint('sklearn.svm' in sys.modules)\nimport sklearn")
    assert printed(run.cells[0]) == "True\n"
    assert [printed(grade(*cells).cells[-1]) for cells in notebooks] == before


@pytest.mark.parametrize(
    ("change", "look"),
    [
        ("plt.rcParams['font.size'] = 50", "plt.rcParams['font.size']"),
        ("plt.style.use('ggplot')", "plt.rcParams['axes.grid']"),
        ("handle.readline()", "os.lseek(handle.fileno(), 0, os.SEEK_CUR)"),
        ("options(precision=1)", "np.ones(1) / 3"),
        ("np.savetxt('seen', [n])", "os.listdir()"),
        ("open('data/numbers.csv', 'a').write(str(n))", "open('data/numbers.csv').read()"),
        ("seen.append(pool.apply(abs, [n]))", "seen"),
        ("table[0] += n; row[:] = 7", "table"),
        ("row.sort(); row.base[1] = n", "table"),
        ("table.setflags(write=False)", "table.flags.writeable"),
        ("rng.random(); old.randn()", "rng.bit_generator.state, old.get_state()[2:]"),
        ("rng.spawn(1)", "rng.bit_generator.seed_seq.n_children_spawned"),
    ],
)
def test_what_a_check_changes_no_later_cell_sees(grade, change, look):
    setup = (
        "import os, numpy as np, matplotlib.pyplot as plt, multiprocessing.pool\n"
        "from numpy import set_printoptions as options\n"
        f"seen, pool = [], {'pool' in change} and multiprocessing.pool.ThreadPool(1)\n"
        "table = np.eye(2)\nrow = table[0]\nhandle = open('data/numbers.csv')\n"
        "rng, old = np.random.default_rng(1), np.random.RandomState(1)"
    )
    cells = doubling(setup, f"{change}; return 2 * n")
    run = grade(*cells, look, "grader.check('double')", look)
    assert scores(run) == FULL
    assert printed(run.cells[2]) == printed(run.cells[4]) != ""


def test_the_course_seed_stays_outside(grade):
    run = grade("import numpy as np\nprint(np.random.get_state()[1][0])")
    assert printed(run.cells[0]) == f"{NOTEBOOK_SEED}\n"


def test_a_fault_of_ours_in_the_kernel_is_held(grade):
    run = grade(
        "import autograder.sandbox.guest.kernel_process as ours\nours.seed_everything = 0", ANSWERS
    )
    assert (run.status, "own code failed" in run.staff) == ("held", True)


def test_each_check_finds_an_array_as_the_notebook_left_it(grade):
    setup = "import numpy as np\nfactor = np.ones(1)"
    assert scores(grade(*doubling(setup, "factor[0] += 1; return factor[0] * n")))["double"] == 2
