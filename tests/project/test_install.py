"""However it is installed, claudefs does its main job outside the checkout."""

import os
import shutil
import subprocess
import sys

import pytest
from support.drive import FIXTURES, REPO, need, need_module

pytestmark = pytest.mark.install


def call(*words, **options):
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture
def source(request, tmp_path, monkeypatch):
    """A wheel, an sdist or a git URL, made from a copy of the checkout."""
    monkeypatch.delenv("PYTHONPATH")
    copy = tmp_path / "copy"
    shutil.copytree(REPO, copy, ignore=shutil.ignore_patterns(".*", "__pycache__", "fixtures"))
    if request.param == "git":
        git = [need("git"), "-C", copy]
        author = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        call(*git, "init")
        call(*git, "add", ".")
        call(*git, *author, "commit", "-m", "test")
        return f"git+{copy.as_uri()}"
    need_module("build")
    call(sys.executable, "-m", "build", f"--{request.param}", "--outdir", tmp_path / "dist", copy)
    return next((tmp_path / "dist").iterdir())


@pytest.mark.parametrize("source", ["wheel", "sdist", "git"], indirect=True)
@pytest.mark.parametrize("installer", ["pip", "pipx", "uv"])
def test_an_installation_reads_sessions_and_has_its_data_files(scratch, source, installer):
    prefix = scratch / ".local"
    if installer == "pip":
        call(sys.executable, "-m", "venv", prefix)
        call(prefix / "bin/python", "-m", "pip", "install", source)
    elif installer == "pipx":
        env = {name: value for name, value in os.environ.items() if not name.startswith("PIPX")}
        call(need("pipx"), "install", source, env=env)
    else:
        call(need("uv"), "tool", "install", "--python", sys.executable, source)
    claudefs = prefix / "bin/claudefs", "--root", FIXTURES / "2.1.358"
    assert len(call(*claudefs, "sessions").splitlines()) == 21
    assert "Tools exercised" in call(*claudefs, "tail", "52bbf015")
    assert "<style" in call(*claudefs, "export", "52bbf015", "--as", "html")
    for name in (
        "share/man/man1/claudefs.1",
        "share/zsh/site-functions/_claudefs",
        "claudefs/py.typed",
    ):
        assert any(prefix.rglob(name)), name
