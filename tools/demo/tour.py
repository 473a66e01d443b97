"""The tour: what it says, which commands it runs, and how far the recording plays in between."""

import shlex
import shutil
import tempfile
import textwrap
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from tools.demo import sample
from tools.demo.replay import Replay
from tools.demo.sample import TEAM, Write
from tools.demo.shell import Job, Shell, paint

_SEND = shlex.join(["claudefs", *sample.SEND])
_READING_SECONDS = 0.7  # after each command
_SPEED = 5  # of the replay, against the recording
_AT_ONCE = 100
_TO_TRY = {
    "claudefs sessions": "your sessions, the newest first",
    "claudefs tail -f": "follow the one that runs in this project",
    "claudefs search 'some words'": "find where they came up",
    'eval "$(claudefs completion bash)"': "turn Tab on; also for zsh",
}


def give(show: Callable[[str], object], *, columns: int, pauses: bool) -> None:
    """Give the tour in a temporary home, and `show` its coloured text as it comes."""
    with tempfile.TemporaryDirectory(prefix="claudefs-demo-") as folder:
        home = Path(folder).resolve()
        (project := home / "shop").mkdir()
        (project / sample.LOG_NAME).write_text(sample.LOG)
        replay = Replay(home)
        shell = Shell(project, show, replay.advance, columns)
        with closing(shell):
            _Tour(shell, replay, show, columns, pauses).give()


class _Tour:
    def __init__(
        self, shell: Shell, replay: Replay, show: Callable[[str], object], width: int, pauses: bool
    ) -> None:
        self._shell, self._replay, self._show, self._width = shell, replay, show, width
        self._pause = _READING_SECONDS if pauses else 0
        self._speed = _SPEED if pauses else _AT_ONCE

    def give(self) -> None:
        self._say(
            "A tour of claudefs, on a temporary copy of a sample. The sessions and the team are a "
            "recording of Claude Code with a scripted model. The commands run now, and the output "
            "is theirs."
        )
        self._replay.start(_AT_ONCE, _starts_a_task)
        self._let_it_play()
        self._read_sessions()
        self._list_work()
        watch = self._watch_the_team()
        self._send_and_wait(watch)
        self._script()
        self._suggest()

    def _read_sessions(self) -> None:
        self._say("1. List the sessions, and read the end of one.")
        self._run("claudefs sessions")
        self._run("claudefs tail 'Fix the rounding of totals'")

    def _list_work(self) -> None:
        self._say("2. See the plans, the checklists, and which of a team's tasks waits for which.")
        self._run("claudefs plans")
        self._run("claudefs todos")
        self._run(f"claudefs tasks graph {TEAM}")

    def _watch_the_team(self) -> Job:
        self._say("3. Watch the team at work. Its recording is replayed, and sped up.")
        watch = self._shell.start(f"claudefs watch --team {TEAM} --debounce 100ms &")
        self._shell.wait_for(watch, "ready")
        self._replay.start(self._speed, _asks_for_permission)
        self._let_it_play()
        self._shell.wait_for(watch, "permission: Bash")
        self._shell.pause(self._pause)
        self._say("The tester needs a person. The live board shows that too, until Ctrl-C.")
        board = self._shell.start("claudefs teams show -f")
        self._shell.wait_for(board, "permission")
        self._shell.interrupt(board)
        self._shell.pause(self._pause * 2)
        return watch

    def _send_and_wait(self, watch: Job) -> None:
        self._say(
            "4. Send an agent a log, as a CI job would. The replay takes the mail from the inbox "
            "as Claude Code does, and plays the recorded answer."
        )
        self._replay.start(self._speed, _answers_the_mail)
        self._run(_SEND)
        self._shell.wait_for(watch, sample.MAIL)
        self._let_it_play()
        self._say("Wait for the tasks, while the person in the recording gives the permission.")
        wait = self._shell.start(f"claudefs wait tasks {TEAM}")
        self._shell.wait_for(wait, "waiting")
        self._replay.start(self._speed, _completes_the_last_task)
        self._shell.finish(wait)
        self._shell.wait_for(watch, "4/4 done")
        self._replay.start(self._speed)
        self._let_it_play()
        self._shell.wait_for(watch, "all 4 tasks done")
        self._shell.interrupt(watch)

    def _script(self) -> None:
        self._say("5. For scripts: the folder that holds a directory's sessions, and JSON for jq.")
        self._run("claudefs encode-path /srv/my_app.v2")
        if shutil.which("jq"):
            self._run("claudefs teams show --json | jq -c '.members[] | {name, status}'")
        else:
            self._say("jq is not installed, so here is a line as it would get it.")
            self._run("claudefs sessions -n 1 --ndjson --fields id,title")

    def _suggest(self) -> None:
        self._say("6. Install it with `pipx install .`, and try it on your own history:")
        width = max(map(len, _TO_TRY))
        for command, purpose in _TO_TRY.items():
            remark = paint(f"# {purpose}", "2")
            self._show(f"{paint(command.ljust(width), '1')}  {remark}\n")

    def _say(self, text: str) -> None:
        lines = textwrap.wrap(text, min(self._width, 100) - 2)
        self._show("\n" + "".join(paint(f"# {line}", "36") + "\n" for line in lines))

    def _run(self, line: str) -> None:
        self._shell.finish(self._shell.start(line))
        self._shell.pause(self._pause)

    def _let_it_play(self) -> None:
        self._shell.wait_until(lambda: self._replay.has_stopped, "the replay is stuck")


def _starts_a_task(write: Write) -> bool:
    return write.path.startswith("tasks/") and "in_progress" in (write.text or "")


def _completes_the_last_task(write: Write) -> bool:
    return write.path == f"tasks/{TEAM}/4.json" and "completed" in (write.text or "")


def _asks_for_permission(write: Write) -> bool:
    return write.path.startswith("sessions/") and sample.ASKING in (write.text or "")


def _answers_the_mail(write: Write) -> bool:
    """Whether it is the recipient's report to its lead that it has answered the mail."""
    return write.path.endswith("inboxes/team-lead.json") and sample.ANSWER in (write.text or "")
