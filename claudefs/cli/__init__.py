"""The command line: it turns arguments into library calls, and results into output.

Help and Tab load command modules without running them. So a command calls the library through the
package `claudefs`, which imports a function when it is first used.
"""

import time
from collections.abc import Callable, Mapping
from typing import NamedTuple, TextIO

# The exit statuses other than success.
NO = 1
BAD_USAGE = 2
FAILED = 3
TIMED_OUT = 124


class Surroundings(NamedTuple):
    """The standard streams, the environment variables, and a clock in epoch seconds."""

    stdin: TextIO
    stdout: TextIO
    stderr: TextIO
    environ: Mapping[str, str]
    clock: Callable[[], float] = time.time
