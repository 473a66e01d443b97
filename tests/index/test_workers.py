"""Workers share large scans, give the same answers when they die, and never outlive a run."""

import os
import signal
import subprocess
import sys
import time

import psutil
import pytest
from support.build import record, user
from support.drive import PATIENCE, until

import claudefs
from claudefs.base.errors import ignore
from claudefs.index import summarise, workers

LARGE, SMALL = 10 << 20, 1000
FATAL_JOB = 3

pytestmark = pytest.mark.filterwarnings("ignore:.*multi-threaded")  # the test runner's threads


def process_id(job):
    """Say which process did a job. One job kills the worker that takes it."""
    if job == FATAL_JOB and os.getpid() != int(os.environ["TEST_PID"]):
        os._exit(1)
    return os.getpid()


def who_does(numbers, size):
    return dict(workers.work_through(process_id, [(n, size) for n in numbers], 2, ignore))


@pytest.fixture(params=["forked", "spawned"] if sys.platform == "linux" else ["spawned"])
def either_start(request, monkeypatch):
    monkeypatch.setenv("TEST_PID", str(os.getpid()))
    monkeypatch.setattr(workers, "_can_fork", lambda: request.param == "forked")


def test_large_jobs_are_done_by_workers_that_then_end(either_start):
    done = who_does(range(10, 18), LARGE)
    assert sorted(done) == list(range(10, 18))
    assert os.getpid() not in done.values()
    assert not any(map(psutil.pid_exists, done.values()))


def test_small_jobs_start_no_worker(either_start):
    assert set(who_does(range(8), SMALL).values()) == {os.getpid()}


def test_the_job_of_a_worker_that_dies_is_done_by_the_parent(either_start):
    done = who_does(range(8), LARGE)
    assert sorted(done) == list(range(8))
    assert [job for job, pid in done.items() if pid == os.getpid()] == [FATAL_JOB]


# Runs claudefs with two workers that finish only files above 9 MB, and prints its progress.
STALLING_SCAN = """
import time
from claudefs.cli import app, main
from claudefs.index import summarise

real_reading = summarise._end_of_step
def stalling_reading(file, *rest):
    if file.size < 9e6:
        time.sleep(600)
    return real_reading(file, *rest)

summarise._end_of_step = stalling_reading
app.system.cores = lambda: 2
app.Console.progress = lambda self, share: print(share, flush=True)
main.run()
"""


def test_ctrl_c_leaves_no_worker_and_keeps_the_finished_work(home, monkeypatch):
    for number, megabytes in enumerate([10, 8, 8, 8, 8]):
        filler = [record("progress", data="x" * 10**6) for _ in range(megabytes)]
        home.session(number, user("hi"), *filler)
    time.sleep(0.05)  # a file that has just changed is never taken as cached
    words = [sys.executable, "-c", STALLING_SCAN, "sessions"]
    with subprocess.Popen(words, stdout=subprocess.PIPE) as scan:
        scan.stdout.readline()
        children = psutil.Process(scan.pid).children()
        scan.send_signal(signal.SIGINT)
        assert scan.wait(PATIENCE) == 130
    assert len(children) == 2
    until(lambda: not any(child.is_running() for child in children))

    read_again, real_reading = [], summarise._end_of_step

    def noting_reading(file, *rest):
        read_again.append(file)
        return real_reading(file, *rest)

    monkeypatch.setattr(summarise, "_end_of_step", noting_reading)
    assert len(claudefs.list_sessions(claudefs.Root(home))) == 5
    assert len(read_again) == 4
