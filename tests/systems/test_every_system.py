"""What holds on every system, although only some would show a fault in it."""

import io
import subprocess
import sys

import pytest
from support.build import sid, user
from support.drive import get, pluck
from support.posix_only import needs_posix

from claudefs.cli.output.console import Console


@pytest.mark.parametrize("glob", [r"C:\Work\sh*", r"work\sh*", r"*\SHOP", "c:/work/*"])
def test_a_windows_project_matches_a_glob_with_either_slash(home, glob):
    home.session(1, user("hi", cwd=r"C:\work\shop"), folder="C--work-shop")
    home.session(2, user("hi", cwd=r"C:\play\ball"), folder="C--play-ball")
    assert pluck("id", get("sessions", "-p", glob)) == [sid(1)]


def test_piped_standard_error_is_utf8_in_any_locale():
    stream = io.TextIOWrapper(io.BytesIO(), encoding="cp1252")
    Console(stream, stream, {}).error("日本 é")
    assert stream.buffer.getvalue().decode() == "claudefs: error: 日本 é\n"


def test_a_terminal_gets_stand_ins_only_for_what_its_encoding_lacks():
    class Terminal(io.TextIOWrapper):
        def isatty(self):
            return True

    stream = Terminal(io.BytesIO(), encoding="latin-1")
    Console(stream, stream, {}, pager=False).write("└─ é × 日…")
    assert stream.buffer.getvalue().decode("latin-1") == "`- é × ?."


@needs_posix("a start without ctypes")
def test_the_system_module_loads_nothing_heavy():
    script = "import sys, claudefs.base.system; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout
    heavy = {"ctypes", "filelock", "psutil", "shutil", "socket", "subprocess"}
    assert "claudefs.base.system.posix" in loaded and heavy.isdisjoint(loaded.split())
