"""Run claudefs so that it depends on file notifications, and a test shows whether they work.

As it is shipped, polling and the periodic sweep would hide notifications that are broken.
"""

import os
import sys

from claudefs.cli.main import run
from claudefs.cli.output.console import Console
from claudefs.live import wakeups
from claudefs.live.wakeups import Wakeups


def forbid_polling():
    def refuse(_):
        print("file notifications could not be set up", file=sys.stderr)
        sys.exit(70)  # no status that a test expects

    assert Wakeups._fall_back_to_polling
    Wakeups._fall_back_to_polling = refuse


def stop_sweeping():
    wakeups._NOTIFIED = wakeups._NOTIFIED._replace(least_seconds=3600)


def hold_notices_until_at_rest():
    """Say "ready" only after the first look, which would otherwise find what the test does next."""
    held = []
    notice, listen = Console.notice, Wakeups._listen

    def notify_and_listen(self, until):
        while held:
            notice(*held.pop(0))
        return listen(self, until)

    Console.notice = lambda console, text: held.append((console, text))
    Wakeups._listen = notify_and_listen


if __name__ == "__main__":
    forbid_polling()
    if "CLAUDEFS_TESTS_SWEEPS" not in os.environ:
        stop_sweeping()
        hold_notices_until_at_rest()
    run()
