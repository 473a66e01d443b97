"""`-f` on `teams show`, `tasks`, `todos` and `ps`, as a terminal shows it."""

import os
import shlex
import shutil
import subprocess
import tempfile

import pytest
from support.build import assistant, mail, register, user
from support.build_edits import step
from support.drive import command, need, run, screen, until
from support.posix_only import need_posix


class Terminal:
    """A tmux of the test's own, with one window."""

    def __init__(self, socket):
        self._tmux = [need("tmux"), "-u", "-f", os.devnull, "-S", socket]

    def ask(self, *args):
        return subprocess.run([*self._tmux, *args], capture_output=True, text=True).stdout

    def start(self, *args):
        line = f"trap : INT; {shlex.join(command(args))}; echo status $?; read line"
        self.ask("new-session", "-d", "-x", "100", "-y", "20", "sh", "-c", line)

    def shows(self, text, without="\0"):
        def look():
            shown = self.ask("capture-pane", "-p")
            return shown if text in shown and without not in shown else None

        return until(look)


@pytest.fixture
def terminal(monkeypatch):
    need_posix("tmux")
    monkeypatch.setenv("LINES", "99")  # which the board must not believe
    folder = tempfile.mkdtemp()  # a socket's path must be short
    terminal = Terminal(os.path.join(folder, "tmux"))
    yield terminal
    terminal.ask("kill-server")
    shutil.rmtree(folder)


@pytest.mark.parametrize("words", ["teams show", "tasks", "todos", "ps"])
def test_a_pipe_and_json_are_pointed_to_watch(home, words):
    assert "claudefs watch -r" in run(*words.split(), "-f", status=2).err
    assert "claudefs watch -r" in screen(*words.split(), "-f", "--json")
    assert "claudefs watch -r" in screen(*words.split(), "-f", env={"TERM": "dumb"})


@pytest.mark.parametrize("words", ["teams show", "tasks", "todos"])
def test_a_name_that_matches_nothing_is_refused(home, words):
    run(*words.split(), "typo", "-f", terminal=True, status=2, env={"TERM": "xterm"})


def test_tasks_are_redrawn_in_place_and_stay_after_ctrl_c(home, terminal):
    terminal.start("tasks", "-f")
    terminal.shows("no tasks")
    home.task("crew", 1, subject="Oil [red] \x1b[2J:smile:")
    assert ":smile:" in terminal.shows("Oil [red]", without="no tasks")
    home.task("crew", 1, subject="Wax")
    terminal.shows("Wax", without="Oil")
    terminal.ask("send-keys", "C-c")
    assert terminal.shows("status 130").count("Wax") == 1


def test_a_view_fits_the_screen_at_each_size_with_its_warnings(home, terminal):
    for number in range(1, 31):
        home.task("crew", number, subject=f"{'long ' * 12}end")
    broken = home.write("tasks/crew/31.json", "{")
    terminal.start("tasks", "crew", "-f")
    assert "warning" in terminal.shows("more lines")
    broken.unlink()
    terminal.shows("… 12 more lines", without="warning")
    terminal.ask("resize-window", "-x", "50", "-y", "40")
    assert terminal.shows("30", without="more lines").count("…") == 30


def test_the_team_of_the_project_is_awaited_and_followed_through_a_restart(home, terminal):
    terminal.start("teams", "show", "-f", "-p", "/w/shop")
    terminal.shows("no team")
    home.team("first", "ann", createdAt=1e12)
    terminal.shows("ann")
    home.team("alone", lead=3, createdAt=2e12)
    home.inbox("first", "ann", mail("ci", "The build is red"))
    terminal.shows("The build is red")
    shutil.rmtree(home.path / "teams")
    terminal.shows("no team")
    home.team("second", "bob", lead=2)
    terminal.shows("bob", without="ann")


def test_ps_ages_its_times_and_drops_a_killed_client(home, terminal, client):
    home.session(1, user("Go"), assistant("Done"))
    since = os.path.getmtime(register(home, client.pid)) - 15
    register(home, client.pid, statusUpdatedAt=int(since * 1000))
    terminal.start("ps", "-f")
    first = terminal.shows("idle")
    assert "idle" in terminal.shows("idle", without=first)
    client.kill()
    client.wait()
    terminal.shows("no session is running")


def test_todos_follow_a_transcript(home, terminal, client):
    register(home, client.pid)
    terminal.start("todos", "-f")
    terminal.shows("no todos")
    home.session(1, *step("TodoWrite", {"todos": [{"content": "Oil"}]}, {}))
    terminal.shows("Oil")
