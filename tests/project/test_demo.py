"""`make demo`: what the tour shows, and that it leaves nothing behind however it ends."""

import os
import re
import shutil
import signal
import subprocess
import sys

import pytest
from support.drive import FIXTURES, PATIENCE, REPO, get, run, until
from support.posix_only import needs_posix

from tools.demo.replay import Replay

pytestmark = needs_posix("pseudo-terminals")


@pytest.fixture
def tour(scratch, tmp_path):
    """The tour in a pipe. Afterwards no process, temporary file or file in the home may be left."""
    (temporary := tmp_path / "temporary").mkdir()
    with subprocess.Popen(
        [sys.executable, "-m", "tools.demo", "--no-pauses"],
        cwd=REPO,
        env={**os.environ, "TMPDIR": str(temporary), "CLAUDE_CONFIG_DIR": str(scratch / "own")},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        start_new_session=True,
    ) as process:
        yield process
        process.terminate()
        assert process.stderr.read() == ""
    with pytest.raises(ProcessLookupError):
        os.killpg(process.pid, 0)
    assert [*temporary.iterdir(), *scratch.iterdir()] == []


def read_until_watch_runs(tour):
    assert any("ready, watching" in line for line in tour.stdout)


def test_the_tour_shows_each_step_in_a_pipe(tour):
    shown = tour.stdout.read()
    assert tour.wait(PATIENCE) == 0
    rest = shown
    for pattern in (
        r"recording",
        r"\$ claudefs sessions\n.*\n5a1e7c20 +running .*\n.* 25m ago .*\n.* 3h ago .* Fix the",
        r"FAILED \(failures=1\)",
        r"Edit cart.py +\+1 −1",
        r"\$ claudefs plans\n.*\n.* 25m ago .* Discount codes",
        r"\[=\] +Redirect the old links",
        r"├─ \[ \] #3 Test the discounts",
        r"builder +│ ▸ Edit cart.py \+7 −2",
        r"tester +│ waits: permission: Bash rm -r __pycache__",
        r"\$ claudefs teams show -f\n(.*\n)+tester +waiting .*permission",
        r"\ncodes.py lacked a docstring",
        r"\$ claudefs wait tasks .*\n(.*\n)+.* 4 +\[X\] +Document the codes",
        r"\n-srv-my-app-v2\n",
        r'\n\{"name":"builder"' if shutil.which("jq") else r'\n\{"id":',
        r"claudefs completion bash",
    ):
        found = re.search(pattern, rest)
        assert found, f"{pattern} is not in {rest}"
        rest = rest[found.end() :]
    assert re.search("ci +│ → builder: Lint is red", shown)
    assert not re.search(r"\x1b|\r|\[removed\]|warning", shown)
    assert all(len(line) <= 80 for line in shown.splitlines() if not line.startswith("claudefs: "))


@pytest.mark.parametrize(
    ("send", "name"), [("killpg", "SIGINT"), ("kill", "SIGTERM")], ids=["Ctrl-C", "kill"]
)
def test_a_signal_ends_the_tour(tour, send, name):
    read_until_watch_runs(tour)
    getattr(os, send)(tour.pid, signal.Signals[name])
    assert tour.wait(PATIENCE) == 128 + signal.Signals[name]


def test_a_closed_pipe_ends_the_tour(tour):
    read_until_watch_runs(tour)
    tour.stdout.close()
    assert tour.wait(PATIENCE) == 0


def test_the_replay_takes_and_logs_the_mail_that_was_really_sent(home, scratch):
    replay = Replay(scratch)
    replay.start(1e6)
    inbox = home.path / "teams/session-5a1e7c20/inboxes/builder.json"

    def play_until(condition):
        until(lambda: replay.advance() or condition())

    play_until(lambda: [each["status"] for each in get("ps")] == ["waiting"])
    replay.advance()
    assert not replay.has_stopped
    run("inbox", "send", "builder", 'Not "the" recorded\ntext', "--from", "ci")
    play_until(lambda: replay.has_stopped)
    assert inbox.read_text() == "[]"
    logged = [each for each in get("inbox", "list", "--history") if each["from"] == "ci"]
    assert [(each["source"], each["text"]) for each in logged] == [
        ("transcript", 'Not "the" recorded\ntext')
    ]


def test_the_sample_has_no_path_of_the_recording():
    files = [FIXTURES / "demo.timeline.jsonl", *(FIXTURES / "demo").rglob("*.json*")]
    assert len(files) > 5
    assert not [path for path in files if "claudefs-client" in f"{path}{path.read_text('utf-8')}"]
