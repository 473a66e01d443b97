"""The demo's sample: a config directory as a recorded run left it, and how its files got there."""

import json
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from tools.client.recording.files import compact

ROOT = Path(__file__).resolve().parents[2] / "fixtures/demo"
TIMELINE = ROOT.with_suffix(".timeline.jsonl")

LEAD_SESSION = "5a1e7c20-93bd-4f61-8a07-c4d2e9b1f358"
TEAM = f"session-{LEAD_SESSION[:8]}"
ASKING = "permission prompt"  # in the registration of a client that waits for one

# The one message from outside, which the recorded team got and the tour sends again.
SENDER, RECIPIENT, MAIL = "ci", "builder", "Lint is red"
LOG_NAME = "ci.log"
LOG = "codes.py:1:1: D100 Missing docstring in public module\nFound 1 error.\n"
SEND = ("inbox", "send", RECIPIENT, MAIL, "--attach", LOG_NAME, "--from", SENDER, "--reply")
ANSWER = "codes.py lacked a docstring. I have added one."


class Write(NamedTuple):
    """A change to one file. With neither `text` nor `lines`, the file was deleted."""

    time: datetime
    path: str  # within the config directory
    text: str | None = None  # the whole of a file that is rewritten
    lines: int | None = None  # how many a transcript has by now; they are in ROOT


def read_timeline(path: Path) -> list[Write]:
    rows = map(json.loads, path.read_bytes().splitlines())
    return [Write(**{**row, "time": datetime.fromisoformat(row["time"])}) for row in rows]


def write_timeline(path: Path, writes: Iterable[Write]) -> None:
    with path.open("w", encoding="utf-8") as file:
        for write in writes:
            row = {key: value for key, value in write._asdict().items() if value is not None}
            print(
                compact({**row, "time": write.time.isoformat(timespec="milliseconds")}), file=file
            )
