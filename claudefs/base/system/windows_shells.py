"""Command lines for a person on Windows, who may be in PowerShell, cmd.exe or Git Bash."""

import os
import re
import shlex
from typing import Literal

# What neither cmd.exe nor PowerShell would change: a name or an option, a path, or a UUID.
_PLAIN_WORD = r"[A-Za-z_-][\w-]*|[A-Za-z]:[\w\\/.-]*|[0-9a-f]{8}(-[0-9a-f]+)+"
_STANDARD_MODULE_FOLDERS = 2  # PowerShell adds at least one to those in PSModulePath


def _shell() -> Literal["bash", "cmd", "powershell"]:
    """The shell that we were started from. In doubt it is PowerShell, whose lines do no harm."""
    if "MSYSTEM" in os.environ:  # Git Bash
        return "bash"
    module_folders = list(filter(None, os.environ.get("PSMODULEPATH", "").split(";")))
    is_cmd = "PROMPT" in os.environ and len(module_folders) <= _STANDARD_MODULE_FOLDERS
    return "cmd" if is_cmd else "powershell"


def shell_quote(word: str) -> str:
    shell = _shell()
    if shell == "bash":
        return shlex.quote(word)
    if re.fullmatch(_PLAIN_WORD, word):
        return word
    # Both shells know double quotes, so a line that is pasted into the wrong one stays one line.
    if shell == "powershell":  # it takes curly quotes for straight ones
        word = re.sub("[`$“”„]", r"`\g<0>", word)
    word = word.replace('"', '""').replace("\n", "`n").replace("\r", "`r")
    return f'"{word}"'


def in_directory(directory: str, command: str) -> str:
    quoted = shell_quote(directory)
    match _shell():
        case "bash":
            return f"cd {quoted} && {command}"
        case "cmd":  # its `cd` changes neither to another drive nor to a share
            return f"pushd {quoted} && {command}"
        case "powershell":  # 5.1 has no &&, and without -LiteralPath brackets are a pattern
            return f"cd -LiteralPath {quoted}; if ($?) {{ {command} }}"
