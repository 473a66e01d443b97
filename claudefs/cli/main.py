"""The entry point, and the one place that picks the exit status."""

import atexit
import gc
import os
import select
import signal
import sys
from contextlib import suppress
from typing import NoReturn

from claudefs.cli.surroundings import Surroundings, of_this_process
from claudefs.errors import (
    ClaudefsError,
    ImpossibleError,
    Terminated,
    TimedOutError,
    UsageError,
    reason_of,
)
from claudefs.output.console import Console
from claudefs.times import using_clock

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_NO, _BAD_USAGE, _FAILED, _TIMED_OUT = 1, 2, 3, 124
_STOPPED = 128  # plus the signal's number, as in a shell
_STALL_SECONDS = 0.5  # how long a reader may hold up a command that has been told to stop
_signals_received: list[int] = []
_exit_status: list[int] = []


def run() -> NoReturn:
    """Run the command line of this process, and exit."""
    gc.set_threshold(200_000, 50)  # we make many objects and hardly any cycles
    atexit.register(_leave)
    signal.signal(signal.SIGTERM, _stop)
    if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:  # a shell's background job ignores it
        signal.signal(signal.SIGINT, _stop)
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:  # it was closed before we started
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115
    try:
        status = main(sys.argv[1:], of_this_process())
    except KeyboardInterrupt:
        status = _STOPPED + (_signals_received[0] if _signals_received else signal.SIGINT)
    if signal.SIGTERM in _signals_received:  # whatever else went wrong while unwinding
        status = _STOPPED + signal.SIGTERM
    for number in _STOP_SIGNALS:
        signal.signal(number, signal.SIG_DFL)
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:  # else Python would try again, and change the status
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    if sys.platform != "win32":
        signal.setitimer(signal.ITIMER_REAL, 0)
    _exit_status.append(status)
    sys.exit(status)


def _leave() -> None:
    """End the process as the last of the exit handlers, which spares taking every module apart."""
    if _exit_status:
        os._exit(_exit_status[0])


def main(arguments: list[str], surroundings: Surroundings) -> int:
    """Run one command line, and return its exit status."""
    # These imports are most of the start-up time. They come after `run` has turned collections
    # down and set its signal handlers, so that an early Ctrl-C prints no traceback.
    import click

    from claudefs.cli.command import COLOR_CHOICE
    from claudefs.cli.top import cli
    from claudefs.cli.words import with_each_also

    if arguments[:1] == ["__complete"]:
        from claudefs.cli.completing.engine import complete

        return complete(arguments[1:], surroundings)

    context = click.Context(cli, info_name="claudefs", obj=surroundings, **cli.context_settings)
    try:
        with using_clock(surroundings.clock), context:
            cli.parse_args(context, with_each_also(arguments))
            return int(cli.invoke(context) or 0)
    except click.exceptions.Exit as stop:
        return stop.exit_code
    except BrokenPipeError:
        return 0
    except KeyboardInterrupt as interrupt:
        if isinstance(interrupt.__cause__, ClaudefsError):  # a write failed while it was held back
            color = context.meta.get(COLOR_CHOICE, "auto")
            _print_error(str(interrupt.__cause__), surroundings, color)
        raise
    except click.UsageError as error:
        command = error.ctx.command_path if error.ctx else "claudefs"
        status, message = _BAD_USAGE, f"{error.format_message()}\nTry `{command} --help`."
    except ClaudefsError as error:
        status, message = _status_of(error), str(error)
    except OSError as error:
        status, message = _FAILED, reason_of(error)
    except MemoryError:
        status, message = _FAILED, "out of memory"
    except Exception as error:
        if surroundings.environ.get("CLAUDEFS_DEBUG"):
            raise
        status, message = _FAILED, f"a bug in claudefs: {error!r}; CLAUDEFS_DEBUG=1 shows where"
    _print_error(message, surroundings, context.meta.get(COLOR_CHOICE, "auto"))
    return status


def _stop(number: int, _: object) -> NoReturn:
    """Unwind for either signal as for Ctrl-C, so that locks are released and workers ended."""
    _signals_received.append(number)
    if sys.platform != "win32":
        signal.signal(signal.SIGALRM, _leave_stalled_readers)
        signal.setitimer(signal.ITIMER_REAL, _STALL_SECONDS, _STALL_SECONDS)
    raise Terminated if number == signal.SIGTERM else KeyboardInterrupt


def _leave_stalled_readers(*_: object) -> None:
    """Make writes fail on a standard stream that takes no more, as if its reader had left."""
    descriptors = [sys.stdout.fileno(), sys.stderr.fileno()]
    _readable, writable, _broken = select.select([], descriptors, [], 0)
    for descriptor in set(descriptors) - set(writable):
        reading_end, writing_end = os.pipe()
        os.close(reading_end)
        os.dup2(writing_end, descriptor)
        os.close(writing_end)


def _status_of(error: ClaudefsError) -> int:
    match error:
        case UsageError():
            return _BAD_USAGE
        case ImpossibleError():
            return _NO
        case TimedOutError():
            return _TIMED_OUT
    return _FAILED


def _print_error(message: str, surroundings: Surroundings, color: str) -> None:
    with suppress(OSError):
        streams = surroundings.stdout, surroundings.stderr
        Console(*streams, surroundings.environ, color=color).error(message)
