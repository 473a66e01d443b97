"""The entry point, and the one place that picks the exit status."""

import gc
import os
import signal
import sys
from contextlib import suppress
from typing import NoReturn

from claudefs.cli.surroundings import Surroundings, of_this_process
from claudefs.times import using_clock

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_FAILED = 3
_stopped_by: list[int] = []


def run() -> NoReturn:
    gc.set_threshold(200_000, 50)  # we make many objects and hardly any cycles
    for number in _STOP_SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN or number == signal.SIGTERM:
            signal.signal(number, _stop)
    for name in ("stdin", "stdout", "stderr"):
        if getattr(sys, name) is None:  # it was closed before we started
            setattr(sys, name, open(os.devnull, "r" if name == "stdin" else "w"))  # noqa: SIM115
    try:
        status = main(sys.argv[1:], of_this_process())
    except KeyboardInterrupt:
        status = 128 + (_stopped_by or _STOP_SIGNALS)[0]
    for number in _STOP_SIGNALS:
        signal.signal(number, signal.SIG_DFL)
    try:
        sys.stdout.flush()
    except OSError:  # else Python would try again, and complain
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    gc.freeze()  # spares the collection at exit
    sys.exit(status)


def main(arguments: list[str], surroundings: Surroundings) -> int:
    """Run one command line, and return its exit status."""
    if arguments[:1] == ["__complete"]:
        from claudefs.cli.completing.engine import complete

        return complete(arguments[1:], surroundings)
    import click

    from claudefs.cli.top import cli
    from claudefs.errors import ClaudefsError, ImpossibleError, TimedOutError, UsageError

    try:
        with (
            using_clock(surroundings.clock),
            cli.make_context("claudefs", list(arguments), obj=surroundings) as context,
        ):
            return int(cli.invoke(context) or 0)
    except click.exceptions.Exit as stop:
        return stop.exit_code
    except BrokenPipeError:
        return 0
    except click.UsageError as error:
        command = error.ctx.command_path if error.ctx else "claudefs"
        return _fail(surroundings, 2, f"{error.format_message()}\nTry `{command} --help`.")
    except ClaudefsError as error:
        statuses = ((UsageError, 2), (ImpossibleError, 1), (TimedOutError, 124))
        return _fail(
            surroundings,
            next((s for kind, s in statuses if isinstance(error, kind)), _FAILED),
            error,
        )
    except OSError as error:
        place = f"{error.filename}: " if isinstance(error.filename, str) else ""
        return _fail(surroundings, _FAILED, f"{place}{error.strerror or error}")
    except MemoryError:
        return _fail(surroundings, _FAILED, "out of memory")
    except Exception as error:
        if surroundings.environ.get("CLAUDEFS_DEBUG"):
            raise
        return _fail(
            surroundings, _FAILED, f"a bug in claudefs: {error!r}; CLAUDEFS_DEBUG=1 shows where"
        )


def _stop(number: int, _: object) -> NoReturn:
    """Both signals unwind the same way, so that locks are released and workers ended."""
    _stopped_by.append(number)
    raise KeyboardInterrupt


def _fail(surroundings: Surroundings, status: int, message: object) -> int:
    from claudefs.output.console import Console

    with suppress(OSError):
        Console(surroundings.stdout, surroundings.stderr, surroundings.environ).error(str(message))
    return status
