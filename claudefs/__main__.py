"""The `claudefs` program."""

import gc
from typing import NoReturn


def start() -> NoReturn:
    """Run the command line, with collections turned down before anything is imported."""
    gc.set_threshold(200_000, 50)  # we make many objects and hardly any cycles
    from claudefs.cli.main import run

    run()


if __name__ == "__main__":
    start()
