"""Play the demo's scenario in the sandbox, and note each change to the client's files."""

import re
import shutil
import threading
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from time import sleep

from tools.client.mock_api import MockApi
from tools.client.recording.files import KINDS, json_values, write_files
from tools.client.recording.normalise import HOME, map_times, move_home
from tools.client.recording.scrub import scrub
from tools.client.sandbox import Sandbox, SetupError, new_sandbox
from tools.demo import sample, scenario
from tools.demo.sample import Write

VERSION = "2.1.358"
_LOOK_SECONDS = 0.02
# These only describe the client's own prompts, and would be a quarter of the sample.
_REQUEST_RECORD = re.compile(r'^\{"type":"api-request.*\n', re.MULTILINE)


def record(cache: Path) -> int:
    """Replace the sample with a new recording."""
    with new_sandbox(VERSION, cache) as sandbox:
        if sandbox.run(_play_and_save):
            raise SetupError("the scenario did not finish, so nothing is written")
    return 0


class _Recorder(threading.Thread):
    """Keeps each state of each file, until it is told to `stop`."""

    def __init__(self, config: Path) -> None:
        super().__init__(daemon=True)
        self._config = config
        self._is_over = threading.Event()
        self.files: dict[str, str] = {}
        self.writes: list[Write] = []

    def run(self) -> None:
        while not self._is_over.wait(_LOOK_SECONDS):
            with suppress(OSError, ValueError):  # the client is just writing or deleting one
                self._look()

    def stop(self) -> None:
        self._is_over.set()
        self.join()
        self._look()

    def _look(self) -> None:
        found = (path for kind in KINDS for path in self._config.glob(kind))
        now = {path.relative_to(self._config).as_posix(): path for path in found}
        changed = []
        for name, path in now.items():
            if (text := _REQUEST_RECORD.sub("", path.read_text("utf-8"))) != self.files.get(name):
                json_values(name, text)  # raises unless it is whole
                changed.append((path.stat().st_mtime_ns, name, text))
        time = datetime.now(UTC)
        for _, name, text in sorted(changed):
            self.files[name] = text
            is_log = name.endswith(".jsonl")
            write = Write(time, name, lines=text.count("\n")) if is_log else Write(time, name, text)
            self.writes.append(write)
        for name in sorted(self.files.keys() - now.keys()):
            del self.files[name]
            self.writes.append(Write(time, name))


def _play_and_save(sandbox: Sandbox) -> int:
    api, recorder = MockApi(), _Recorder(sandbox.config)
    recorder.start()
    ages, titles = {}, []  # each session's age, by when it began
    for age in scenario.play(sandbox, api):
        sleep(1)  # so that no time of the last session counts as this one's
        ages[datetime.now(UTC)] = age
        titles.append(api.title)
    recorder.stop()
    texts = [scenario.own_texts(api), titles, api.title, sample.ASKING]

    def backdate(time: datetime) -> datetime:
        return time - next((ages[began] for began in reversed(ages) if began <= time), timedelta())

    def move(text: str) -> str:
        return move_home(text, str(sandbox.home), HOME)

    def clean(path: str, text: str) -> str:
        return map_times(move(scrub({path: text}, texts)[path]), backdate)

    shutil.rmtree(sample.ROOT, ignore_errors=True)
    write_files(sample.ROOT, {move(path): clean(path, t) for path, t in recorder.files.items()})
    writes = [
        Write(backdate(time), move(path), text and clean(path, text), lines)
        for time, path, text, lines in recorder.writes
    ]
    sample.write_timeline(sample.TIMELINE, writes)
    return 0
