"""Run claudefs so that it depends on file notifications, and a test shows whether they work.

As it is shipped, polling and the periodic sweep would hide notifications that are broken.
"""

import os
import sys

from claudefs.cli.main import run
from claudefs.live import wakeups


def refuse_to_poll(_):
    sys.exit("file notifications could not be set up")


if __name__ == "__main__":
    assert wakeups.Wakeups._fall_back_to_polling
    wakeups.Wakeups._fall_back_to_polling = refuse_to_poll
    if "CLAUDEFS_TESTS_SWEEPS" not in os.environ:
        wakeups._NOTIFIED = wakeups._NOTIFIED._replace(least_seconds=3600)
    run()
