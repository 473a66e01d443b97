"""Records of file tools and of backups, shaped as the client writes them."""

import re
from difflib import SequenceMatcher
from itertools import count

from support.build import call, record, result, sid

_ids = count(1)


def _lines(text):
    return re.findall(r".*\n|.+", re.sub(r"(?m)^\t+", lambda tabs: "  " * len(tabs[0]), text))


def hunks(old, new, split=_lines):
    """A `structuredPatch`, with its leading tabs shown as spaces."""
    before, after = split(old), split(new)
    made = []
    for group in SequenceMatcher(None, before, after).get_grouped_opcodes(3):
        marked = []
        for tag, a, b, c, d in group:
            if tag == "equal":
                marked += [f" {line}" for line in before[a:b]]
            else:
                marked += [f"-{line}" for line in before[a:b]] + [f"+{line}" for line in after[c:d]]
        whole = (line if line[-1] == "\n" else f"{line}\n\\ No newline\n" for line in marked)
        lines = "".join(whole).split("\n")[:-1]
        made.append({"oldStart": group[0][1] + 1, "newStart": group[0][3] + 1, "lines": lines})
    return made


def step(tool, inputs, outcome, said="ok", backup=None, **fields):
    """A call and its result. `backup` makes the records that come between them."""
    name = f"toolu_{next(_ids):08}"
    records = [call(tool, inputs, name, **fields), *([backup()] if backup else [])]
    return [*records, result(said, name, **({"toolUseResult": outcome} if outcome else {}))]


def write(path, text, over=None, *, large=False, **options):
    outcome = {
        "type": "create" if over is None else "update",
        "content": text,
        "originalFile": None if large else over,
        "structuredPatch": [] if over is None else hunks(over, text),
    }
    return step("Write", {"file_path": str(path), "content": text}, outcome, **options)


def edit(path, text, old, new, *, large=False, **options):
    """An edit of a file that held `text`. The record of a `large` one lacks that text."""
    outcome = {
        "oldString": old,
        "newString": new,
        "originalFile": None if large else text,
        "structuredPatch": hunks(text, text.replace(old, new)),
    }
    inputs = {"file_path": str(path), "old_string": old, "new_string": new}
    return step("Edit", inputs, outcome, **options)


def shell(*changes, named=(), **options):
    """A command that changed files, each given as its path and its text before and after."""
    files = [
        {
            "filePath": str(path),
            "hunks": hunks(old or "", new or "", re.compile(r".*\n|.+").findall),
            "created": old is None,
            "deleted": new is None,
        }
        for path, old, new in changes
    ]
    changed = [*(file["filePath"] for file in files), *map(str, named)]
    diff = {"files": files, "changedFiles": changed, "moreFiles": len(named)}
    return step("Bash", {"command": "./tidy.sh"}, {"stdout": "", "bashEditDiff": diff}, **options)


def read(path, text, **file):
    lines = text.count("\n") + 1
    file = {"content": text, "startLine": 1, "numLines": lines, "totalLines": lines, **file}
    return step("Read", {"file_path": str(path)}, {"type": "text", "file": file})


def snapshot(path, name, version=1, **fields):
    time = record("")["timestamp"]
    entry = {"backupFileName": name, "version": version, "backupTime": time, **fields}
    return {"type": "file-history-snapshot", "snapshot": {"trackedFileBackups": {str(path): entry}}}


def backup(home, path, data, version=1, session=1):
    """Store a backup, and return its record. No data means that the file did not exist."""
    name = None if data is None else f"{next(_ids):016x}@v{version}"
    if name:
        home.write(f"file-history/{sid(session)}/{name}", data)
    return snapshot(path, name, version)
