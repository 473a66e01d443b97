"""Spreading work over processes.

multiprocessing takes longer to import than some whole searches take to run, so this is a
small pool of our own: forked on Linux, and fresh interpreters elsewhere. A worker ends when
its pipe does, so none outlives us, and the batch of one that dies is done here instead.
"""

import os
import pickle
import signal
import sys
import threading
from collections.abc import Callable, Generator, Iterable
from contextlib import suppress
from queue import SimpleQueue
from typing import IO, Any, NamedTuple, TypeVar

_Job = TypeVar("_Job")
_Result = TypeVar("_Result")
_Work = list[tuple[Callable[[Any], Any], list[Any]]]
_BATCH_BYTES = 8 << 20
_LEAST_BYTES_EACH = 16 << 20  # below this, a worker costs more than it saves


class _Worker(NamedTuple):
    requests: IO[bytes]
    answers: IO[bytes]
    end: Callable[[], None]
    has_the_work: bool  # a forked one has, and needs only a batch's number


def work_through(
    function: Callable[[_Job], _Result],
    jobs: Iterable[tuple[_Job, int]],
    most_workers: int,
    on_progress: Callable[[float], None],
) -> Generator[tuple[_Job, _Result]]:
    """Run `function` on jobs, each given with its size in bytes.

    Jobs start in order, and are yielded as they finish.
    """
    batches: list[list[_Job]] = []
    sizes: list[int] = []
    for job, size in jobs:
        if not sizes or sizes[-1] >= _BATCH_BYTES:
            batches.append([])
            sizes.append(0)
        batches[-1].append(job)
        sizes[-1] += size
    total, done = sum(sizes), 0
    count = min(most_workers, len(batches), total // _LEAST_BYTES_EACH)
    finished = _in_workers(function, batches, count) if count > 1 else None
    try:
        for number, results in finished or ((n, None) for n in range(len(batches))):
            batch = batches[number]
            yield from zip(batch, results or map(function, batch), strict=True)
            done += sizes[number]
            on_progress(done / total if total else 1)
    finally:
        if finished:
            finished.close()


def _in_workers(
    function: Callable[[Any], Any], batches: list[list[Any]], count: int
) -> Generator[tuple[int, list[Any] | None]]:
    """Yield each batch's number and results, or None for one that no worker could do."""
    numbers = iter(range(len(batches)))
    finished: SimpleQueue[tuple[int, Any] | None] = SimpleQueue()
    room = threading.Semaphore(count * 4)  # a slow reader must not make results pile up
    workers: list[_Worker] = []
    work = [(function, batch) for batch in batches]

    def feed(worker: _Worker) -> None:
        with suppress(OSError, EOFError, ValueError, pickle.UnpicklingError):
            for number in numbers:
                results = None
                try:
                    room.acquire()
                    request = number if worker.has_the_work else work[number]
                    pickle.dump(request, worker.requests)
                    worker.requests.flush()
                    results = pickle.load(worker.answers)
                finally:
                    finished.put((number, results))
        finished.put(None)

    try:
        with suppress(OSError):
            for _ in range(count):
                workers.append(_fork(work, workers) if _can_fork() else _spawn())
        for worker in workers:
            threading.Thread(target=feed, args=(worker,), daemon=True).start()
        for _ in workers:
            while result := finished.get():
                room.release()
                yield result
        yield from ((number, None) for number in numbers)
    finally:
        room.release(count)
        for worker in workers:
            worker.end()
            for pipe in (worker.requests, worker.answers):
                with suppress(OSError):
                    pipe.close()


def _can_fork() -> bool:
    return sys.platform == "linux" and threading.active_count() == 1


def _fork(work: _Work, others: list[_Worker]) -> _Worker:
    if sys.platform != "linux":
        raise OSError("forking is safe only on Linux")
    (their_in, our_out), (our_in, their_out) = os.pipe(), os.pipe()
    if not (pid := os.fork()):
        try:
            for descriptor in (our_in, our_out, *(other.requests.fileno() for other in others)):
                os.close(descriptor)
            _serve(os.fdopen(their_in, "rb"), os.fdopen(their_out, "wb"), work)
        finally:
            os._exit(0)
    os.close(their_in)
    os.close(their_out)

    def end() -> None:
        with suppress(OSError):
            os.kill(pid, signal.SIGKILL)
            os.waitpid(pid, 0)

    return _Worker(os.fdopen(our_out, "wb"), os.fdopen(our_in, "rb"), end, True)


def _spawn() -> _Worker:
    from subprocess import DEVNULL, PIPE, Popen

    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
    command = [sys.executable, "-P", "-m", "claudefs.scan.workers"]
    process = Popen(command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, env=environment)
    assert process.stdin and process.stdout

    def end() -> None:
        process.kill()
        process.wait()

    return _Worker(process.stdin, process.stdout, end, False)


def _serve(requests: IO[bytes], answers: IO[bytes], work: _Work) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    bytes(16 << 20)  # once glibc has freed so much at a time, it stops returning each block's pages
    with suppress(EOFError, OSError):
        while True:
            request = pickle.load(requests)
            function, batch = work[request] if work else request
            pickle.dump([function(job) for job in batch], answers)
            answers.flush()


if __name__ == "__main__":
    _serve(sys.stdin.buffer, sys.stdout.buffer, [])
