"""The gaussians assignment: its numbers, its samplers, and answers that span several questions."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from autograder.formats.native.course import load_native
from autograder.formats.native.native_grader import run_solution
from autograder.formats.protocol import Job
from autograder.model.records import Cell, Notebook
from autograder.sandbox.host import protection
from autograder.service.workers.pool import open_pool
from autograder.service.workers.worker_config import WorkerConfig

ROOT = Path(__file__).parents[2]

IMPORTS = "import numpy as np, matplotlib.pyplot as plt\nfrom scipy import stats"
REUSES_DENSITY = """
def plot_density(mean, cov, xs, ys):
    plt.contour(xs, ys, stats.multivariate_normal(mean, cov).pdf(np.dstack(np.meshgrid(xs, ys))))
    {ending}

def plot_samples(samples, mean, cov):
    plot_density(mean, cov, *(mean[:, None] + np.arange(-10, 10)))
    plt.scatter(*samples.T)
    plt.xlabel("x")
    plt.ylabel("y")
"""


@pytest.fixture(scope="module")
def package():
    return load_native(ROOT, "gaussians")


@pytest.fixture(scope="module")
def failure_of(package):
    config = WorkerConfig(package, protection.choose(no_sandbox=False))
    with open_pool(1) as pool:

        def grade(question, source):
            notebook = Notebook((Cell("code", IMPORTS), Cell("code", source)))
            run = pool.submit(config, Job(notebook, only=question)).result()
            (result,) = (result for result in run.questions if result.id == question)
            assert result.checks
            return result.failure

        yield grade


def test_the_solution_agrees_with_scipy_on_the_numbers_shown(package):
    nb = run_solution(package).solution("marginals")
    marks = stats.multivariate_normal([35, 70], [[100, 50], [50, 100]])
    for point in np.array([[35, 70], [45, 60], [0, 99]]):
        density = nb.gaussian_pdf(point, nb.mean_marks, nb.cov_marks)
        assert density == pytest.approx(marks.pdf(point), rel=1e-9, abs=0)
    assert nb.cov_cloud.tolist() == [[9, 0.9], [0.9, 1]]
    assert nb.mean_cloud.tolist() == [-1, 2]
    assert nb.points_cloud.shape == (1000, 2)
    assert nb.u_sd == pytest.approx([1, 5**0.5])


def test_known_samplers_are_judged_rightly_over_several_seeds():
    command = [sys.executable, ROOT / "benchmarks" / "samplers.py", "--runs", "3"]
    report = subprocess.run(command, capture_output=True, encoding="utf-8", check=True).stdout
    assert "3 passed" in report
    assert "3 caught and named" in report
    assert report.endswith("Misjudged: 0\n")


@pytest.mark.parametrize(
    "body",
    [
        "[np.random.default_rng().multivariate_normal(mean, cov) for _ in range(n)]",
        "np.random.default_rng(42).multivariate_normal(mean, cov, n)",
    ],
)
def test_a_slow_or_self_seeded_sampler_is_right(failure_of, body):
    assert failure_of("sampling", f"def sample_gaussian(mean, cov, n): return {body}") is None


def test_reused_contours_count_only_in_the_same_picture(failure_of):
    assert failure_of("scatter", REUSES_DENSITY.format(ending="")) is None
    failure = failure_of("scatter", REUSES_DENSITY.format(ending="plt.show()"))
    assert failure.mistake == "contours_elsewhere"


def test_a_function_may_draw_on_axes_from_outside_it(failure_of):
    source = REUSES_DENSITY.format(ending="").replace("plt.contour", "ax.contour")
    source = source.replace("plt.scatter", "ax.scatter").replace("plt.", "ax.set_")
    assert failure_of("scatter", f"fig, ax = plt.subplots(){source}") is None
