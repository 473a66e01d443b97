"""Running the command line, which turns errors and signals into exit statuses."""

import atexit
import os
import signal
import sys
from contextlib import suppress
from typing import Any, NoReturn

from claudefs.base import system
from claudefs.base.errors import (
    ClaudefsError,
    ImpossibleError,
    Terminated,
    TimedOutError,
    UsageError,
    reason_of,
)
from claudefs.base.times import using_clock
from claudefs.cli import BAD_USAGE, FAILED, NO, TIMED_OUT, Surroundings
from claudefs.cli.output.console import Console

_STOPPED = 128  # plus the signal's number, as in a shell
_signals_received: list[int] = []
_exit_status: list[int] = []  # empty until the command has ended


def run() -> NoReturn:
    """Run the command line of this process, and exit."""
    atexit.register(_exit_at_once)
    signal.signal(signal.SIGTERM, _stop)
    for number in system.INTERRUPT_SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:  # a shell's background job ignores it
            signal.signal(number, _stop)
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        # It is None if it was closed before we started.
        stream: Any = getattr(sys, name) or open(os.devnull, mode)  # noqa: SIM115
        setattr(sys, name, system.standard_stream(stream))
    try:
        status = main(sys.argv[1:], Surroundings(sys.stdin, sys.stdout, sys.stderr, os.environ))
    except KeyboardInterrupt:
        status = _STOPPED + signal.SIGINT
    if signal.SIGTERM in _signals_received:  # whatever else went wrong while unwinding
        status = _STOPPED + signal.SIGTERM
    for number in (*system.INTERRUPT_SIGNALS, signal.SIGTERM):
        signal.signal(number, signal.SIG_DFL)
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:  # else Python would try again, and change the status
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    system.keep_stalled_readers()
    _exit_status.append(status)
    sys.exit(status)


def _exit_at_once() -> None:
    """As the last exit handler, end the process without Python's slow clean-up of modules."""
    if _exit_status:
        os._exit(_exit_status[0])


def main(arguments: list[str], surroundings: Surroundings) -> int:
    """Run one command line, and return its exit status."""
    # These imports are most of the start-up time. They come after `run` has set its signal
    # handlers, so that an early Ctrl-C prints no traceback.
    import click

    from claudefs.cli.command import COLOR_CHOICE
    from claudefs.cli.commands import cli
    from claudefs.cli.words import with_each_also

    if arguments[:1] == ["__complete"]:
        from claudefs.cli.completing import complete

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
        status, message = BAD_USAGE, f"{error.format_message()}\nTry `{command} --help`."
    except UsageError as error:
        status, message = BAD_USAGE, str(error)
    except ImpossibleError as error:
        status, message = NO, str(error)
    except TimedOutError as error:
        status, message = TIMED_OUT, str(error)
    except (ClaudefsError, OSError) as error:
        status, message = FAILED, reason_of(error)
    except ImportError as error:
        status, message = FAILED, f"this command needs a module that this Python lacks: {error}"
    except MemoryError:
        status, message = FAILED, "out of memory"
    except Exception as error:
        if surroundings.environ.get("CLAUDEFS_DEBUG"):
            raise
        status, message = FAILED, f"a bug in claudefs: {error!r}; CLAUDEFS_DEBUG=1 shows where"
    _print_error(message, surroundings, context.meta.get(COLOR_CHOICE, "auto"))
    return status


def _stop(number: int, _: object) -> NoReturn:
    """Unwind for any signal as for Ctrl-C, so that locks are released and workers ended."""
    _signals_received.append(number)
    system.leave_stalled_readers()
    raise Terminated if number == signal.SIGTERM else KeyboardInterrupt


def _print_error(message: str, surroundings: Surroundings, color: str) -> None:
    with suppress(OSError):
        streams = surroundings.stdout, surroundings.stderr
        Console(*streams, surroundings.environ, color=color).error(message)
