"""Spreading work over processes: forked on Linux, and fresh interpreters elsewhere.

This is a small pool of our own because `concurrent.futures` is slow to import and to start, and
before Python 3.14 has no way to end a busy worker on Ctrl-C.

A worker ends when its pipe does, so none outlives us. If one dies, its batch is done here.
"""

import os
import pickle
import signal
import sys
import threading
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing, suppress
from queue import SimpleQueue
from typing import IO, Any, NamedTuple, TypeVar

from claudefs.base import system

_Job = TypeVar("_Job")
_Result = TypeVar("_Result")
_BATCH_BYTES = 8 << 20
_BATCH_JOBS = 32  # many small files take far longer than their bytes say, and leave workers idle
_LEAST_BYTES_EACH = 16 << 20  # below this, a worker costs more than it saves
_BATCHES_AHEAD_EACH = 4  # so that results do not pile up behind a slow reader


class _Batch(NamedTuple):
    """Jobs that go to a worker together, and their size in bytes."""

    function: Callable[[Any], Any]
    jobs: list[Any]
    size: int


# A batch with its results, or with None if no worker did it.
_Outcome = tuple[_Batch, list[Any] | None]


class _Worker(NamedTuple):
    """The pipes to a worker. A forked one has all the batches, and is sent only their numbers."""

    requests: IO[bytes]
    answers: IO[bytes]
    kill: Callable[[], None]
    is_forked: bool

    def do(self, number: int, batch: _Batch) -> list[Any]:
        pickle.dump(number if self.is_forked else batch, self.requests)
        self.requests.flush()
        results: list[Any] = pickle.load(self.answers)
        return results

    def end(self) -> None:
        self.kill()
        for pipe in (self.requests, self.answers):
            with suppress(OSError):
                pipe.close()


def work_through(
    function: Callable[[_Job], _Result],
    jobs: Iterable[tuple[_Job, int]],
    most_workers: int,
    on_progress: Callable[[float], None],
) -> Generator[tuple[_Job, _Result]]:
    """Run `function` on jobs, each given with its size in bytes.

    Jobs start in order, and are yielded with their results as they finish. Closing the generator
    ends the workers.
    """
    batches = list(_batches(function, jobs))
    total = sum(batch.size for batch in batches)
    count = min(most_workers, len(batches), total // _LEAST_BYTES_EACH)
    done = 0
    with closing(_in_workers(batches, count if count > 1 else 0)) as outcomes:
        for batch, results in outcomes:
            yield from zip(batch.jobs, results or map(function, batch.jobs), strict=True)
            done += batch.size
            on_progress(done / total if total else 1)


def _batches(function: Callable[[Any], Any], jobs: Iterable[tuple[Any, int]]) -> Iterator[_Batch]:
    gathered, gathered_size = [], 0
    for job, size in jobs:
        gathered.append(job)
        gathered_size += size
        if gathered_size >= _BATCH_BYTES or len(gathered) == _BATCH_JOBS:
            yield _Batch(function, gathered, gathered_size)
            gathered, gathered_size = [], 0
    if gathered:
        yield _Batch(function, gathered, gathered_size)


def _in_workers(batches: list[_Batch], count: int) -> Generator[_Outcome]:
    """Hand the batches to `count` workers, each fed by a thread, and yield every outcome."""
    waiting = enumerate(batches)  # shared by the threads
    outcomes: SimpleQueue[_Outcome | None] = SimpleQueue()  # None says that a thread has ended
    room = threading.Semaphore(count * _BATCHES_AHEAD_EACH)
    workers: list[_Worker] = []

    def feed(worker: _Worker) -> None:
        with suppress(OSError, EOFError, ValueError, pickle.UnpicklingError):  # the worker died
            for number, batch in waiting:
                results = None
                try:
                    room.acquire()
                    results = worker.do(number, batch)
                finally:
                    outcomes.put((batch, results))
        outcomes.put(None)

    try:
        with suppress(OSError):  # if the system allows fewer processes, fewer will do
            for _ in range(count):
                workers.append(_fork(batches, workers) if _can_fork() else _spawn())
        for worker in workers:
            threading.Thread(target=feed, args=(worker,), daemon=True).start()
        for _ in workers:
            while outcome := outcomes.get():
                room.release()
                yield outcome
        for _, batch in waiting:
            yield batch, None
    finally:
        for worker in workers:
            room.release()  # its thread may be waiting
            worker.end()


def _can_fork() -> bool:
    return system.CAN_FORK and threading.active_count() == 1


def _fork(batches: list[_Batch], others: list[_Worker]) -> _Worker:
    their_in, our_out = os.pipe()
    our_in, their_out = os.pipe()
    pid = system.fork()
    if pid == 0:
        try:
            # A worker sees the end of its requests only if no other worker holds that pipe open.
            for descriptor in (our_in, our_out, *(other.requests.fileno() for other in others)):
                os.close(descriptor)
            _serve(os.fdopen(their_in, "rb"), os.fdopen(their_out, "wb"), batches)
        finally:
            os._exit(0)
    os.close(their_in)
    os.close(their_out)

    def kill() -> None:
        system.end_fork(pid)

    return _Worker(os.fdopen(our_out, "wb"), os.fdopen(our_in, "rb"), kill, is_forked=True)


def _spawn() -> _Worker:
    import subprocess  # a search that forks does not need it

    process = subprocess.Popen(
        [sys.executable, "-P", "-m", "claudefs.index.workers"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env={**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
    )
    assert process.stdin and process.stdout

    def kill() -> None:
        process.kill()
        process.wait()

    return _Worker(process.stdin, process.stdout, kill, is_forked=False)


def _serve(requests: IO[bytes], answers: IO[bytes], batches: list[_Batch]) -> None:
    """Be a worker: answer each request, which is a batch or its number, until the pipe ends."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl-C means
    with suppress(EOFError, OSError):
        while True:
            request = pickle.load(requests)
            batch = batches[request] if isinstance(request, int) else request
            pickle.dump([batch.function(job) for job in batch.jobs], answers)
            answers.flush()


if __name__ == "__main__":
    _serve(sys.stdin.buffer, sys.stdout.buffer, [])
