"""One local pool, with real workers, for several assignments."""

import dataclasses
import time
from concurrent.futures import CancelledError, ThreadPoolExecutor

import pytest
from msgspec.structs import replace

from autograder.formats.loading import load_assignment
from autograder.formats.protocol import Job
from autograder.model.errors import Problem
from autograder.sandbox.host import protection
from autograder.service.workers import worker
from autograder.service.workers.pool import open_pool
from autograder.service.workers.worker_config import WorkerConfig
from tests.tiny import RIGHT, notebook, printed, scores

READS_NOTE = Job(notebook("print(open('note.txt').read())", *RIGHT))


def variant(config, name, note):
    """The assignment under another name, with a data file that tells which it is."""
    loaded = replace(
        config.loaded,
        assignment=replace(config.loaded.assignment, name=name),
        files=config.loaded.files | {"assignments/tiny/note.txt": note.encode()},
    )
    return dataclasses.replace(config, loaded=loaded)


def note_in(run):
    return "".join(map(printed, run.cells)).strip()


@pytest.fixture
def config(tiny_course):
    return WorkerConfig(load_assignment(tiny_course, "tiny"), protection.choose())


@pytest.fixture
def started(monkeypatch):
    """Every worker process, in the order of their starts."""
    processes, start = [], worker.start_worker

    def noting(*args):
        process, channel = start(*args)
        processes.append(process)
        return process, channel

    monkeypatch.setattr(worker, "start_worker", noting)
    return processes


def alive(processes):
    return [process.poll() is None for process in processes]


def test_workers_stay_warm_until_their_assignment_changes_or_room_runs_out(config, started):
    with open_pool(2) as pool:

        def grade(name, note):
            run = pool.submit(variant(config, name, note), READS_NOTE).result()
            assert note_in(run) == note and sum(scores(run).values()) == 4

        assert not started
        for name in "abab":
            grade(name, name)
        assert alive(started) == [True, True]
        grade("b", "changed")
        assert alive(started) == [True, False, True]
        grade("c", "c")
        assert alive(started) == [False, False, True, True]
    assert not any(alive(started))


def test_jobs_from_many_threads_are_grouped_by_assignment(config, started):
    configs = [variant(config, name, name) for name in "ab"] * 6
    with open_pool(1) as pool, ThreadPoolExecutor(4) as threads:
        futures = list(threads.map(lambda each: pool.submit(each, READS_NOTE), configs))
        assert [note_in(future.result()) for future in futures] == list("ab" * 6)
    assert len(started) == 2


def test_an_assignment_that_does_not_load_fails_only_its_own_jobs(config):
    broken = dataclasses.replace(config, loaded=replace(config.loaded, files={}))
    with open_pool(1) as pool:
        failing, good = pool.submit(broken, READS_NOTE), pool.submit(config, READS_NOTE)
        assert isinstance(failing.exception(), Problem)
        assert sum(scores(good.result()).values()) == 4


def test_closing_gives_no_run_for_unfinished_jobs(config, started):
    with open_pool(1) as pool:
        pool.submit(config, READS_NOTE).result()
        futures = [pool.submit(config, Job(notebook("while True: pass"))) for _ in range(3)]
        while not futures[0].running():
            time.sleep(0.01)
    for future in futures:
        with pytest.raises((Problem, CancelledError)):
            future.result(timeout=0)
    assert not any(alive(started))
