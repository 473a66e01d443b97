"""Lines for a Windows user's shell. They are only text, so any system can check them."""

import json
import shutil
import subprocess

import pytest
from support.drive import REPO

from claudefs.base.system.windows_shells import in_directory, shell_quote

CMD = {"PROMPT": "$P$G", "PSMODULEPATH": r"C:\Program Files\Modules;C:\Windows\Modules"}
POWERSHELL_FROM_CMD = {**CMD, "PSMODULEPATH": rf"C:\Users\dev\Modules;{CMD['PSMODULEPATH']}"}
POWERSHELL_LINE = r'cd -LiteralPath "C:\R&D `$1"; if ($?) { claude }'


@pytest.fixture(autouse=True)
def no_shell(monkeypatch):
    for name in (*CMD, "MSYSTEM"):
        monkeypatch.delenv(name, raising=False)


@pytest.mark.parametrize(
    ("variables", "line"),
    [
        ({}, POWERSHELL_LINE),
        (POWERSHELL_FROM_CMD, POWERSHELL_LINE),
        (CMD, r'pushd "C:\R&D $1" && claude'),
        ({**CMD, "MSYSTEM": "MINGW64"}, r"cd 'C:\R&D $1' && claude"),
    ],
)
def test_a_line_is_in_the_language_of_the_shell_that_asked(monkeypatch, variables, line):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert in_directory(r"C:\R&D $1", "claude") == line


@pytest.mark.sweep
def test_powershell_runs_the_command_in_the_directory_or_not_at_all(scratch):
    pwsh = shutil.which("pwsh") or shutil.which(REPO / ".cache/powershell/bin/pwsh")
    if not pwsh:
        pytest.skip("pwsh is not installed")
    names = ["[a]", "it's", "$(exit) `n", "“; exit; ”", "a;b & c", "é"]
    for name in names:
        (scratch / name).mkdir()
    lines = [
        in_directory(str(scratch / name), f"$ran += ,@((Get-Location).Path, {shell_quote(name)})")
        for name in [*names[:-1], "went away", "[é]"]
    ]
    script = ["$ran = @()", *lines, "ConvertTo-Json $ran -EscapeHandling EscapeNonAscii"]
    (scratch / "typed.ps1").write_text("\n".join(script), encoding="utf-8-sig")
    done = subprocess.run([pwsh, "-NoProfile", "-File", "typed.ps1"], capture_output=True)
    assert json.loads(done.stdout) == [[str(scratch / name), name] for name in names[:-1]]
