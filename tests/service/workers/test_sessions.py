"""A kernel that is kept for the next seed gives what a new one would."""

import pytest

from tests import tiny

PID = "import os\nprint(os.getpid())"
ANSWERS = {
    "plain": "double = lambda n: n * 2 if n < 7 else n",
    "with state": "calls = []\ndef double(n):\n    calls.append(n)\n    return 2 * n * len(calls)",
    "random": "import random\ndouble = lambda n: 2 * n + random.randrange(2)",
    "writing": "import os\ndef double(n):\n    os.mkdir('once')\n    return 2 * n",
    "lacking a library": "def double(n):\n    import no_such_library",
    "crashing": "import os\ndouble = lambda n: os._exit(1)",
}
AS_IN_VERIFY = {"only": "double", "find_line": False}


@pytest.mark.parametrize("answer", ANSWERS.values(), ids=ANSWERS)
def test_each_seed_gives_the_run_of_a_new_kernel(grade, answer):
    kept, anew = (
        [grade(answer, seed=seed, comes_again=again, **AS_IN_VERIFY) for seed in range(3)]
        for again in (True, False)
    )
    assert kept == anew


def test_a_kernel_is_kept_only_for_the_same_notebook_and_only_if_asked(grade):
    def kernel(*cells, **options):
        return tiny.printed(grade(PID, *cells, **options, **AS_IN_VERIFY).cells[0])

    first = kernel(tiny.DOUBLE, comes_again=True)
    assert kernel(tiny.DOUBLE, seed=1) == first
    second = kernel(tiny.DOUBLE, comes_again=True)
    assert len({first, second, kernel(tiny.DOUBLE, "pass")}) == 3
