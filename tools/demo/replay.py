"""Stand in for the client: write the sample's files again, in order and with today's times."""

import json
import os
from collections import deque
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from tools.client.recording.files import compact
from tools.client.recording.normalise import HOME, map_times, move_home
from tools.demo import sample
from tools.demo.sample import Write

_INBOX = f"teams/{sample.TEAM}/inboxes/{sample.RECIPIENT}.json"
_TRAILING = timedelta(seconds=0.4)  # within which a client logs what it has just done


class _Stretch(NamedTuple):
    """A part of the recording that is played without a stop."""

    recorded: datetime  # where it begins
    played: datetime
    speed: float


class Replay:
    """Makes `home/.claude` as it was before the team began, and goes on as far as it is told to."""

    def __init__(self, home: Path) -> None:
        self._home = home
        self._ahead = deque(sample.read_timeline(sample.TIMELINE))
        self._logged: dict[str, int] = {}  # how many lines of each transcript are written
        self._mail = "", ""  # its text in the recording, and the one that was really sent
        self._stop = next(w.time for w in self._ahead if sample.LEAD_SESSION in (w.text or ""))
        self._stretches = [_Stretch(self._stop, datetime.now(UTC), 1)]
        while not self.has_stopped:
            self._apply(self._ahead.popleft())

    @property
    def has_stopped(self) -> bool:
        return not self._ahead or self._ahead[0].time >= self._stop

    def start(self, speed: float, is_last: Callable[[Write], bool] = lambda _: False) -> None:
        """Let `advance` play until just after the write that `is_last`, or else to the end."""
        self._stretches.append(_Stretch(self._stop, datetime.now(UTC), speed))
        self._stop = next(filter(is_last, self._ahead), self._ahead[-1]).time + _TRAILING

    def advance(self) -> None:
        """Make the writes that are due. The recorded mail from outside waits for the real one."""
        while not self.has_stopped:
            write = self._ahead[0]
            if _mail_in(write.path, write.text):
                if not self._take_mail(write):
                    return
            elif self._played(write.time) <= datetime.now(UTC):
                self._apply(write)
            else:
                return
            self._ahead.popleft()

    def _take_mail(self, recorded: Write) -> bool:
        """Read what was sent, if it is there. The recording's next write empties the inbox."""
        inbox = self._home / ".claude" / _INBOX
        sent = _mail_in(_INBOX, inbox.read_text("utf-8")) if inbox.exists() else ""
        if sent:
            self._mail = _mail_in(recorded.path, recorded.text), sent
            speed = self._stretches[-1].speed
            self._stretches.append(_Stretch(recorded.time, datetime.now(UTC), speed))
        return bool(sent)

    def _played(self, time: datetime) -> datetime:
        """Translate a time of the recording into one of today."""
        begun = (each for each in reversed(self._stretches) if each.recorded < time)
        stretch = next(begun, self._stretches[0])
        return stretch.played + (time - stretch.recorded) / stretch.speed

    def _apply(self, write: Write) -> None:
        path = self._home / ".claude" / move_home(write.path, HOME, str(self._home))
        path.parent.mkdir(parents=True, exist_ok=True)
        if write.lines is not None:
            lines = (sample.ROOT / write.path).read_bytes().splitlines(keepends=True)
            new = b"".join(lines[self._logged.get(write.path, 0) : write.lines])
            self._logged[write.path] = write.lines
            with path.open("a", encoding="utf-8") as file:
                file.write(self._as_of_today(new.decode()))
        elif write.text is not None:
            text = _as_our_own(write.text) if path.parent.name == "sessions" else write.text
            draft = self._home / "draft"
            draft.write_text(self._as_of_today(text), "utf-8")
            draft.replace(path)
        else:
            path.unlink()
            if path.name == "config.json":  # a team goes with its folder
                path.parent.rmdir()
            return
        if write.time < self._stretches[0].recorded:
            os.utime(path, (self._played(write.time).timestamp(),) * 2)

    def _as_of_today(self, text: str) -> str:
        text = move_home(map_times(text, self._played), HOME, _escaped(str(self._home)))
        recorded, sent = map(_escaped, self._mail)
        return text.replace(recorded, sent)


def _mail_in(path: str, text: str | None) -> str:
    """The text of the mail from outside, if this file is the inbox and holds it."""
    entries = json.loads(text) if text and path == _INBOX else []
    return next((entry["text"] for entry in entries if entry["from"] == sample.SENDER), "")


def _as_our_own(registration: str) -> str:
    """Make a client's registration name this process, so that its session counts as running."""
    stored = json.loads(registration)
    for key in ("procStart", "pidDomain", "messagingSocketPath"):
        stored.pop(key, None)
    return compact({**stored, "pid": os.getpid()})


def _escaped(text: str) -> str:
    return compact(text)[1:-1]
