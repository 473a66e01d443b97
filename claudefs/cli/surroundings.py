"""What a command gets from the process that runs it, so that a test can supply its own."""

import os
import sys
import time
from collections.abc import Callable, Mapping
from typing import NamedTuple, TextIO


class Surroundings(NamedTuple):
    """The standard streams, the environment variables, and a clock in epoch seconds."""

    stdin: TextIO
    stdout: TextIO
    stderr: TextIO
    environ: Mapping[str, str]
    clock: Callable[[], float] = time.time


def of_this_process() -> Surroundings:
    return Surroundings(sys.stdin, sys.stdout, sys.stderr, os.environ)
