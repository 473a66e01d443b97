"""Check claudefs against running Claude Code clients.

Each client is a private copy from npm, in a sandbox with no network, and talks to a local mock.
Exit status: 0 no check failed, 1 some did, 2 a client could not be set up.
"""

import argparse
import sys
from functools import partial
from pathlib import Path

from tools.client.checks.harness import Setup
from tools.client.checks.suite import CHECKS, SETUPS, run_checks
from tools.client.sandbox import add_cache_option, exit_status, new_sandbox
from tools.client.versions import exact_version, version_key

VERSIONS = ("2.1.49", "2.1.150", "2.1.358")


def check_version(version: str, setup: Setup, names: list[str], cache: Path) -> int:
    """Run those of the named checks that apply to one client and set-up; return the exit status."""
    names = [name for name in names if setup in CHECKS[name].setups]
    if not names or version_key(version) < version_key(setup.since):
        return 0
    with new_sandbox(version, cache) as sandbox:
        return sandbox.run(partial(run_checks, names, setup))


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tools.client.compat", description=__doc__)
    parser.add_argument(
        "--version",
        action="extend",
        nargs="+",
        type=exact_version,
        help=f"the clients to run (default: {' '.join(VERSIONS)})",
    )
    parser.add_argument(
        "--only",
        action="extend",
        nargs="+",
        choices=CHECKS,
        metavar="CHECK",
        help=f"run only these, out of: {', '.join(CHECKS)}",
    )
    parser.add_argument(
        "--setup",
        action="extend",
        nargs="+",
        choices=SETUPS,
        help="start the client only in these ways",
    )
    add_cache_option(parser)
    args = parser.parse_args()
    names = args.only or list(CHECKS)
    return max(
        exit_status(partial(check_version, version, SETUPS[setup], names, args.cache))
        for version in args.version or VERSIONS
        for setup in args.setup or SETUPS
    )


if __name__ == "__main__":
    sys.exit(main())
