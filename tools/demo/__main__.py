"""Give a tour of claudefs, on a temporary copy of a recorded sample."""

import argparse
import os
import re
import shutil
import signal
import sys
from contextlib import suppress
from types import FrameType

from tools.demo import tour
from tools.demo.shell import DemoError

_ENDING_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tools.demo", description=__doc__)
    parser.add_argument("--no-pauses", action="store_true", help="leave no time for reading")
    pauses = not parser.parse_args().no_pauses
    for number in _ENDING_SIGNALS:
        signal.signal(number, _leave)
    columns = shutil.get_terminal_size().columns
    try:
        with suppress(BrokenPipeError):  # the reader has seen enough
            tour.give(_show, columns=columns, pauses=pauses)
    except DemoError as error:
        print(f"demo: {error}", file=sys.stderr)
        return 1
    return 0


def _show(text: str) -> None:
    """Write without a buffer, so that nothing is left to write to a closed pipe."""
    if os.environ.get("NO_COLOR") or not sys.stdout.isatty():
        text = re.sub(r"\x1b\[[0-9;]*m", "", text)
    data = text.encode()
    while data:
        data = data[os.write(sys.stdout.fileno(), data) :]


def _leave(number: int, _: FrameType | None) -> None:
    """Exit by way of the cleaning up, which a second Ctrl-C must not cut short."""
    for each in _ENDING_SIGNALS:
        signal.signal(each, signal.SIG_IGN)
    sys.exit(128 + number)


if __name__ == "__main__":
    sys.exit(main())
