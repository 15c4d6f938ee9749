"""Whatever one cell does, every right answer keeps its points."""

import pytest

from tests.tiny import (
    DOUBLE,
    FULL,
    QUADRUPLE,
    RIGHT,
    VALUE,
    failure,
    grading,
    make_course,
    printed,
    scores,
)

STUBBORN = "while True:\n try:\n  while True: pass\n except KeyboardInterrupt:\n  pass"
FORKS = "import os, time\nwhile True:\n if not os.fork():\n  time.sleep(60)"
THREADS = (
    "import threading, time\nwhile True:\n threading.Thread(target=time.sleep, args=[60]).start()"
)
FATAL = {
    "loop": ("while True: pass", "did not finish within 1 seconds"),
    "sleep": ("import time\ntime.sleep(600)", "did not finish"),
    "stubborn loop": (STUBBORN, "did not finish"),
    "os._exit": ("import os\nos._exit(0)", "made Python exit"),
    "segfault": ("import ctypes\nctypes.string_at(0)", "Segmentation fault"),
    "own SIGKILL": ("import os\nos.kill(os.getpid(), 9)", "Killed"),
    "closed descriptors": ("import os\nos.closerange(0, 500)", "exit"),
    "memory": ("kept = []\nwhile True: kept.append(bytearray(10**7))", "300 MB of memory"),
    "one big file": ("f = open('f', 'wb')\nwhile True: f.write(bytes(10**6))", "5 MB of files"),
    "many files": ("for i in range(10**9): open(str(i), 'w').close()", "5 MB of files"),
    "deleted files": (
        "import tempfile\nfs = [tempfile.TemporaryFile() for _ in range(9)]\n"
        "for f in fs: f.write(bytes(10**6))\nwhile True: pass",
        "5 MB of files",
    ),
    "deep folders": ("import os\nwhile True: os.mkdir('d'); os.chdir('d')", "MB of files"),
    "forks": (FORKS, "16 processes"),
    "forks that leave the group": (FORKS.replace("  time", "  os.setsid(); time"), "16 processes"),
    "threads": (THREADS, "16 processes"),
    "forged reply": (
        "import os\nfor d in range(3, 20):\n"
        " try: os.write(d, b'\\0\\0\\0\\1x')\n except OSError: pass",
        "exit",
    ),
}


@pytest.mark.parametrize(("cell", "said"), FATAL.values(), ids=FATAL)
def test_a_fatal_cell_alone_is_lost(grade, cell, said):
    run = grade(VALUE, cell, DOUBLE, QUADRUPLE)
    assert scores(run) == FULL
    assert [c.number for c in run.cells if c.error] == [2]
    assert said in run.cells[1].error.message


@pytest.mark.parametrize(
    ("cell", "said"),
    [
        ("1 / 0", "division by zero"),
        ("exit()", "SystemExit"),
        ("import sys; sys.exit(3)", "SystemExit"),
        ("def broken(:", "SyntaxError"),
        ("import numpy; numpy.ones(10**10)", "MemoryError"),
        ("def f(): f()\nf()", "RecursionError"),
        ("raise ValueError('\\ud800')", "ValueError"),
    ],
)
def test_an_error_stops_only_its_cell(grade, cell, said):
    run = grade(VALUE, cell, DOUBLE, QUADRUPLE)
    assert scores(run) == FULL
    assert said in f"{run.cells[1].error.kind} {run.cells[1].error.message}"


def test_a_later_name_error_points_back(grade):
    run = grade("\n\nok = 1\nrate = 1 / 0", "x = rate * 2", "def double(n):\n    return rate * n")
    assert run.cells[0].error.line == 4
    assert "cell 1" in run.cells[1].notes[0]
    assert "Cell 2, which defines it, stopped with `NameError" in failure(run, "value").message
    assert "cell 1 did not finish" in failure(run, "double").message
    assert (failure(run, "double").cell, failure(run, "double").line) == (3, 2)


def test_work_left_running_does_not_cost_a_later_cell(grade):
    slow_forks = "import os, time\nif not os.fork():\n time.sleep(0.2)\n" + "".join(
        f" {line}\n" for line in FORKS.splitlines()
    )
    run = grade(slow_forks, "import time\ntime.sleep(1)\nx = 42", DOUBLE, QUADRUPLE)
    assert scores(run) == FULL
    assert "left work running" in run.cells[0].error.message


def test_work_left_running_does_not_cost_a_later_check(grade):
    hog = (
        "import os, time\nif not os.fork():\n time.sleep(0.1)\n open('f', 'wb').write(bytes(10**7))"
    )
    slow = "import time\ndef double(n):\n    time.sleep(0.2)\n    return 2 * n"
    assert scores(grade(hog, VALUE, slow, QUADRUPLE)) == FULL


def test_harmless_work_left_running_is_not_blamed_for_a_crash(grade):
    idle = "import threading, time\nthreading.Thread(target=time.sleep, args=[60]).start()\nx = 42"
    run = grade(idle, "import os\nos._exit(x)", DOUBLE, QUADRUPLE)
    assert scores(run) == FULL
    assert [cell.number for cell in run.cells if cell.error] == [2]


def test_an_answer_that_never_returns_is_tried_once(grade):
    hangs_once = "def double(n):\n    while n == 3: pass\n    return 2 * n"
    run = grade(VALUE, hangs_once, "grader.check('double')")
    assert scores(run) == {"value": 1, "double": 0, "quadruple": 0}
    assert failure(run, "double").mistake == "timeout"
    assert "`while` loop" in failure(run, "double").hint


def test_a_missing_key_is_explained_whatever_its_words(grade):
    run = grade(VALUE, "def double(n):\n    return {}['singular matrix']")
    assert "That key is not there" in failure(run, "double").hint


@pytest.mark.parametrize("call", ["input()", "breakpoint()"])
def test_what_waits_for_a_person_is_passed_over(grade, call):
    run = grade(f"{call}\n{VALUE}", DOUBLE, QUADRUPLE)
    assert scores(run) == FULL
    assert f"{call} waits for a person" in run.cells[0].notes[0]


@pytest.mark.parametrize(
    "fatal",
    [
        "exit()",
        "raise KeyboardInterrupt",
        "import os; os._exit(1)",
        "import ctypes; ctypes.string_at(0)",
        "bytearray(10**10)",
    ],
)
def test_a_fatal_call_loses_only_its_check(grade, fatal):
    run = grade(VALUE, f"def double(n):\n    if n < 0: {fatal}\n    return 2 * n", QUADRUPLE)
    assert scores(run) == FULL | {"double": 1.5}


def test_a_plain_function_that_hangs_costs_only_its_question(grade):
    hanging = "def double(n):\n    while True: pass"
    run = grade(VALUE, hanging, "grader.check('double')", "quadruple = lambda n: 4 * n")
    assert scores(run) == FULL | {"double": 0}


def test_a_function_that_forks_without_end_costs_only_its_question(grade):
    forking = "def double(n):\n" + "".join(f"    {line}\n" for line in FORKS.splitlines())
    run = grade(forking, "grader.check('double')", VALUE, "quadruple = lambda n: 4 * n")
    assert scores(run) == FULL | {"double": 0}


@pytest.mark.parametrize(
    "flood",
    [
        "while True: print('x' * 99)",
        "!yes | head -c 999999",
        "import os; os.write(1, b'x' * 10**6)",
    ],
)
def test_endless_output_is_cut(grade, flood):
    run = grade(flood, "print('still here')", *RIGHT)
    assert scores(run) == FULL
    assert 0 < len(printed(run.cells[0])) <= 8 * 1024
    assert "cut" in run.cells[0].notes[0]
    assert printed(run.cells[1]) == "still here\n"


def test_bytes_that_are_not_text_are_replaced(grade):
    run = grade("import sys\nsys.stdout.buffer.write(b'a\\xffb');", "print('\\udcff')", *RIGHT)
    assert (printed(run.cells[0]), printed(run.cells[1])) == ("a\ufffdb", "?\n")


POOL = """
    from multiprocessing import Pool
    def f(n): return n
    with Pool(2) as p: x = sum(p.map(f, [2, 40]))
"""
WORKING = {
    "%%time": "%%time\nx = 42",
    "%matplotlib": "%matplotlib notebook\nimport matplotlib\nmatplotlib.use('TkAgg')\nx = 42",
    "!ls": "!ls\nnames = !ls data\nx = 42 * (names == ['numbers.csv'])",
    "await": "import asyncio\nawait asyncio.sleep(0)\nx = 42",
    "Pool": POOL,
    "executor": "import concurrent.futures as c\n"
    "with c.ProcessPoolExecutor(2) as p: x = p.submit(abs, -42).result()",
    "savefig": "import matplotlib.pyplot as plt\nplt.plot([1])\nplt.savefig('a.png')\nx = 42",
    "copy": "import shutil\nshutil.copy2('data/numbers.csv', 'copy.csv')\nx = 42",
    "warnings": "import sys, warnings\nwarnings.warn('w')\nprint('e', file=sys.stderr)\nx = 42",
    "shadowing": "open = print = sum = len = type = isinstance = None\nx = 42",
    "chdir": "import os\nos.chdir('data')\nx = 42",
    "closed stdout": "import sys\nsys.stdout.close()\nx = 42",
    "stray fork": "import os\nos.fork()\nx = 42",
    "otter": "import otter\ngrader = otter.Notebook('a.ipynb')\nx = 42\ngrader.export(pdf=False)",
}


@pytest.mark.parametrize("cell", WORKING.values(), ids=WORKING)
def test_what_works_in_jupyter_works_here(grade, cell):
    run = grade(cell, DOUBLE, QUADRUPLE)
    assert [c.error for c in run.cells] == [None] * 3
    assert scores(run) == FULL


@pytest.mark.parametrize(
    "line",
    [
        "%pip install seaborn",
        "!pip3 install -q seaborn",
        "import sys\n!{sys.executable} -m pip install seaborn",
        "from google.colab import drive\ndrive.mount('/content/drive')",
    ],
)
def test_installing_and_mounting_do_nothing_and_say_so(grade, line):
    run = grade(f"{line}\nx = 42", DOUBLE, QUADRUPLE)
    assert scores(run) == FULL
    assert "did nothing" in run.cells[0].notes[0]


def test_the_well_known_libraries_work(tmp_path):
    cells = [
        "import numpy as np, pandas as pd, scipy.stats\nfrom sklearn.datasets import load_iris",
        "X, y = load_iris(return_X_y=True)\npd.DataFrame(X).describe().plot()",
        "pd.Timestamp('2020', tz='Europe/Paris'), scipy.stats.norm.ppf(0.3)",
        "from sklearn.cluster import KMeans\nKMeans(3).fit(X)",
        "from sklearn.ensemble import RandomForestClassifier as F\nF(3, n_jobs=2).fit(X, y)",
        "from sklearn.model_selection import cross_val_score as c\nc(F(3), X, y, n_jobs=-1)",
    ]
    with grading(make_course(tmp_path, cell_seconds=30)) as grade:
        assert [cell.error for cell in grade(*cells).cells] == [None] * len(cells)


def test_nothing_reaches_the_next_student(grade):
    imports = "import os, numpy, matplotlib\n"
    look = imports + "print(numpy.ones(1) / 3, matplotlib.rcParams['font.size'], os.listdir())"
    before = printed(grade(look).cells[0])
    grade(
        imports + "numpy.set_printoptions(precision=1); matplotlib.rcParams['font.size'] = 50\n"
        "open('note', 'w').close(); os.mkdir('locked', 0)"
    )
    assert printed(grade(look).cells[0]) == before


def test_unseeded_randomness_repeats(grade):
    draws = (
        "import random, numpy as np\nrandom.random(), np.random.rand(), "
        "np.random.default_rng().random(), np.random.RandomState().rand(), list({'a', 'b', 'c'})"
    )
    first, second = (grade(draws, draws) for _ in range(2))
    assert first == second
    assert printed(first.cells[0]) != printed(first.cells[1])


def test_quick_answers_count_after_the_notebooks_time_is_spent(tmp_path):
    with grading(make_course(tmp_path, cell_seconds=0.5, notebook_seconds=2)) as grade:
        assert scores(grade(*["while True: pass"] * 4, *RIGHT)) == FULL
        run = grade(VALUE, *["while True: pass"] * 100)
    assert scores(run)["value"] == 1
    assert "used up its 2 seconds" in run.cells[-1].error.message
