"""A real process without the start of a new Python, which would be most of such a test's time."""

import gc
import os
import runpy
import signal
import subprocess
import sys
import time
import traceback
import warnings

# The forks find these loaded.
import watchfiles  # noqa: F401

import claudefs.live.watch.changes  # noqa: F401


class Forked:
    """As much of a `Popen` as a background command needs.

    It runs the arguments of `python`, with the test's environment but without its other patches.
    """

    def __init__(self, args, monkeypatch):
        self.args, self.returncode = args, None
        (our_out, their_out), (our_err, their_err) = os.pipe(), os.pipe()
        with warnings.catch_warnings(action="ignore"):  # of threads, whose locks it never takes
            self.pid = os.fork()
        if self.pid == 0:
            os._exit(_run(args, monkeypatch, their_out, their_err))
        os.close(their_out)
        os.close(their_err)
        self.stdout, self.stderr = os.fdopen(our_out, "rb"), os.fdopen(our_err, "rb")

    def poll(self):
        if self.returncode is None:
            pid, status = os.waitpid(self.pid, os.WNOHANG)
            self.returncode = os.waitstatus_to_exitcode(status) if pid else None
        return self.returncode

    def wait(self, timeout=60):
        deadline = time.monotonic() + timeout
        while self.poll() is None:
            if time.monotonic() > deadline:
                raise subprocess.TimeoutExpired(self.args, timeout)
            time.sleep(0.005)
        return self.returncode

    def send_signal(self, number):
        if self.poll() is None:
            os.kill(self.pid, number)

    def kill(self):
        self.send_signal(signal.SIGKILL)


def _run(args, monkeypatch, out, err):
    """Be the child, and return its exit status."""
    try:
        gc.freeze()  # so that none of the test's files is closed twice
        environment, directory = dict(os.environ), os.getcwd()
        monkeypatch.undo()
        os.environ.clear()
        os.environ.update(environment)
        os.chdir(directory)
        for descriptor, standard in ((os.open(os.devnull, os.O_RDONLY), 0), (out, 1), (err, 2)):
            os.dup2(descriptor, standard)
        os.closerange(3, os.sysconf("SC_OPEN_MAX"))
        sys.stdin, sys.stdout, sys.stderr = os.fdopen(0), os.fdopen(1, "w"), os.fdopen(2, "w", 1)
        if args[0] == "-m":
            sys.argv = args[1:]
            runpy.run_module(args[1], run_name="__main__")
        else:
            sys.argv = args
            runpy.run_path(args[0], run_name="__main__")
    except SystemExit as stop:
        return stop.code
    except BaseException:
        traceback.print_exc()
    return 1
