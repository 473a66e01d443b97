"""Holding back the signals that end a program, so that a step is done wholly or not at all."""

import signal
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from types import FrameType
from typing import Any

from claudefs.base import system


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Let a signal end the program only after the block. Its cause is then the block's error.

    A signal's handler still runs at once, and only what it raises is held back. That lets the
    handler free a block that is stuck writing to a stalled reader.
    """
    handlers: dict[int, Any] = {
        number: signal.getsignal(number) for number in system.ENDING_SIGNALS
    }
    unhandled: list[int] = []
    raised: list[BaseException] = []

    def hold_back(number: int, frame: FrameType | None) -> None:
        if handlers[number] == signal.SIG_DFL:
            unhandled.append(number)
            return
        try:
            handlers[number](number, frame)
        except BaseException as stop:
            raised.append(stop)

    failure = None
    try:
        with ExitStack() as restoring:
            with suppress(ValueError):  # Only the main thread has handlers, or is interrupted.
                for number, handler in handlers.items():
                    if handler not in (None, signal.SIG_IGN):
                        signal.signal(number, hold_back)
                        restoring.callback(signal.signal, number, handler)
            yield
    except Exception as error:
        failure = error
        raise
    finally:
        for number in unhandled:
            signal.raise_signal(number)
        if raised:
            raise raised[0] from failure
