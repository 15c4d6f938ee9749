"""A real Dask scheduler and two worker processes, on loopback."""

import os
import signal

import pytest
from distributed import LocalCluster

from autograder.formats.native.course import load_native
from autograder.formats.protocol import Job
from autograder.model.errors import Problem
from autograder.sandbox.host import protection
from autograder.service.workers import cluster
from autograder.service.workers.worker_config import WorkerConfig
from tests.service.workers.test_pool import variant
from tests.tiny import RIGHT, autograder, grades, hand_in, make_course, notebook, printed


@pytest.fixture(scope="module")
def dask():
    with LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as started:
        yield started


@pytest.fixture
def config(tiny_course):
    return WorkerConfig(load_native(tiny_course, "tiny"), protection.choose())


def test_grade_uses_the_scheduler(dask, tmp_path):
    hand_in(make_course(tmp_path) / "in", all=RIGHT, one=RIGHT[:1])
    done = autograder(tmp_path, "grade", "tiny", "in", "--scheduler", dask.scheduler_address)
    assert done.returncode == 0, done.stderr
    assert [row["auto"] for row in grades(tmp_path / "grading").values()] == ["4", "1"]


def test_runs_equal_local_ones_though_a_worker_is_killed(dask, config, grade):
    students = [
        ("import time; time.sleep(0.1)", *RIGHT[: i % 3], f"quadruple = lambda n: {i}")
        for i in range(16)
    ]
    runs = {}
    with cluster.ClusterPool(dask.scheduler_address) as pool:
        for i, run in pool.grade(
            config, ((i, Job(notebook(*cells))) for i, cells in enumerate(students))
        ):
            runs[i] = run
            if len(runs) == 3:
                os.kill(dask.workers[0].pid, signal.SIGKILL)
    assert runs == {i: grade(*cells) for i, cells in enumerate(students)}


def test_one_pool_grades_each_version_of_several_assignments(dask, config):
    job = Job(notebook("print(open('note.txt').read())"))
    notes = [("a", "one"), ("b", "two"), ("a", "three"), ("a", "one")]
    with cluster.ClusterPool(dask.scheduler_address) as pool:
        for name, note in notes:
            run = pool.submit(variant(config, name, note), job).result()
            assert note in "".join(map(printed, run.cells))
    assert not [name for name in dask.scheduler.worker_plugins if name.startswith("autograder")]


def test_a_worker_with_other_versions_is_refused(dask, monkeypatch):
    ours = cluster.versions() | {"numpy": "0.1"}
    monkeypatch.setattr(cluster, "versions", lambda: ours)
    refusal = pytest.raises(Problem, match=r"its numpy is .*, not 0\.1")
    with refusal, cluster.ClusterPool(dask.scheduler_address):
        pass


def test_a_mistake_costs_once_there_too(dask, config, grade):
    cells = RIGHT[0], "double = lambda n: n + 2", RIGHT[2]
    with cluster.ClusterPool(dask.scheduler_address) as pool:
        run = pool.submit(config, Job(notebook(*cells))).result()
    assert run.questions[2].note
    assert run == grade(*cells)
