import gc
import os
import signal
import subprocess
import sys
import time

import pytest
from hypothesis import HealthCheck, settings
from support.build import Home
from support.drive import REPO, Background, share_of
from support.posix_only import IS_WINDOWS, skip_at_posix_calls

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=share_of(100),
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
sys.dont_write_bytecode = False  # else every worker compiles every test anew

# A background job or nohup ignores these, and so would the processes that the tests send them to.
signal.signal(signal.SIGINT, signal.default_int_handler)
if hasattr(signal, "SIGHUP"):
    signal.signal(signal.SIGHUP, signal.SIG_DFL)

_IN_MEMORY = "/dev/shm"
_FOREIGN = (
    "CLAUDE",
    "ANTHROPIC",
    "XDG_",
    "NO_COLOR",
    "FORCE_COLOR",
    "COLUMNS",
    "LESS",
    "PYTHONUNBUFFERED",
    "PYTHONDONTWRITEBYTECODE",  # with it, each process that a test starts would compile claudefs
)


def pytest_configure():
    """Keep the tests' files in memory where Linux has room for them and lets them be run."""
    if sys.platform == "linux" and os.access(_IN_MEMORY, os.W_OK):
        room = os.statvfs(_IN_MEMORY)
        if room.f_bavail * room.f_frsize > 2 << 30 and not room.f_flag & os.ST_NOEXEC:
            os.environ.setdefault("PYTEST_DEBUG_TEMPROOT", _IN_MEMORY)


def pytest_collection_finish():
    """Spare the garbage collector the modules and the tests, which live as long as the run."""
    gc.freeze()


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    """No test can reach the Claude state, the cache or the settings of whoever runs it."""
    gc.set_threshold(50_000)  # as the command line does; one that waits lowers it
    for name in list(os.environ):
        if name.startswith(_FOREIGN) and not name.startswith("CLAUDEFS_TESTS"):
            monkeypatch.delenv(name)
    home = tmp_path / "home"
    home.mkdir()
    for name in ("HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA"):
        monkeypatch.setenv(name, str(home))
    monkeypatch.setenv("XDG_CACHE_HOME", str(home / ".cache"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(home / ".config"))
    monkeypatch.setenv("PYTHONPATH", str(REPO))
    monkeypatch.setenv("PATH", os.path.dirname(sys.executable), prepend=os.pathsep)
    monkeypatch.setenv("CLAUDEFS_DEBUG", "1")
    monkeypatch.setenv("TZ", "UTC")
    if IS_WINDOWS:
        skip_at_posix_calls(monkeypatch)
    else:
        time.tzset()
    monkeypatch.chdir(home)
    assert os.path.expanduser("~") == str(home)
    return home


@pytest.fixture
def home(scratch):
    """The default root."""
    return Home(scratch / ".claude")


@pytest.fixture
def start(monkeypatch):
    started = []

    def start(*args, root=None):
        started.append(Background([*args, "--ndjson"], root, monkeypatch))
        return started[-1]

    yield start
    for each in started:
        each.process.kill()
        each.process.wait()


@pytest.fixture(params=["notified", "polling"])
def mode(request, home, monkeypatch):
    """The options of a command that waits: it has only polling, or only notifications."""
    if request.param == "polling":
        return ("--poll",)
    # Only a folder that exists can be listened to.
    for folder in ("projects", "teams", "tasks", "todos", "plans", "sessions"):
        (home.path / folder).mkdir(exist_ok=True)
    monkeypatch.setattr(
        "support.drive.CLAUDEFS", [sys.executable, str(REPO / "tests/support/notified.py")]
    )
    if IS_WINDOWS:  # Wine reports nothing from a subfolder until someone has listed it
        monkeypatch.setenv("CLAUDEFS_TESTS_SWEEPS", "1")
    return ()


@pytest.fixture
def sweeps(monkeypatch):
    """Give the notified `mode` its periodic sweep back, for what no notification announces."""
    monkeypatch.setenv("CLAUDEFS_TESTS_SWEEPS", "1")


@pytest.fixture
def client():
    """A process that stands in for a running client."""
    waiting = [sys.executable, "-S", "-c", "input()"]
    with subprocess.Popen(waiting, stdin=subprocess.PIPE) as process:
        yield process
        process.kill()
