"""The released interface keeps working: adding to it passes, and removing or changing fails.

released_interface.json is the pin, and tools/interface.py rewrites it at a release.
"""

import copy
import json
import re
import shlex
import shutil

import pytest
from support.build import register
from support.drive import FIXTURES, get, run

from tools.interface import PIN, describe_commands, describe_library, describe_records

RELEASED = json.loads(PIN.read_bytes())
GROUPS = {name.rpartition(" ")[0] for name in RELEASED["commands"]}
TIMESTAMP = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z"
ESCAPES = str.maketrans(
    {"\\": r"\\", "\t": r"\t", "\n": r"\n", "\r": r"\r", "\x1b": r"\x1b", "\u2028": r"\u2028"}
)
JSON_TYPES = {
    "string": (str,),
    "date-time": (str,),
    "integer": (int,),
    "number": (int, float),
    "boolean": (bool,),
    "array": (list,),
    "object": (dict,),
    "null": (type(None),),
}


def breaks(released, present, path=()):
    """Yield a line for each part of the released description that no longer holds."""
    place = " > ".join(path)
    if isinstance(released, dict) and isinstance(present, dict):
        for key, value in released.items():
            if key in present:
                yield from breaks(value, present[key], (*path, key))
            else:
                yield f"{place} > {key}: is gone"
    elif not is_compatible(path[-1], released, present):
        yield f"{place}: was {released}, is {present}"


def is_compatible(key, released, present):
    if not (isinstance(released, list) and isinstance(present, list)):
        return released == present
    if key in ("positional", "columns"):
        return present[: len(released)] == released
    if key == "required":
        return set(present) <= set(released)
    return set(released) <= set(present)


def test_commands_keep_their_arguments_options_and_columns():
    released = copy.deepcopy(RELEASED["commands"])
    for name in released.keys() - GROUPS:
        released[name]["options"] |= RELEASED["common options"]
    present = describe_commands()
    for name in released.keys() - GROUPS:  # A command may become a group that implies `list`.
        present[name] = present.get(f"{name} list") or present[name]
    assert list(breaks(released, present)) == []


def test_schemas_keep_their_keys_and_types():
    present = describe_records(json.loads(run("schema").out))
    assert list(breaks(RELEASED["records"], present)) == []


def test_the_library_keeps_its_names_and_signatures():
    released, present = copy.deepcopy(RELEASED["library"]), describe_library()
    # False was a bug: any filter made grep() skip subagents. None leaves it to the function.
    if present["EventFilter"]["defaults"]["subagents"] == "None":
        released["EventFilter"]["defaults"]["subagents"] = "None"
    for signature in present.values():  # A keyword may become positional too.
        signature["keywords"] = signature.get("keywords", []) + signature.get("positional", [])
    assert list(breaks(released, present)) == []


def fill(home, client):
    """Make the root anew, and remove the archive, so that a command that writes can be repeated."""
    shutil.rmtree(home.path)
    shutil.rmtree("backup", ignore_errors=True)
    for name in ("2.1.358", "spec"):
        shutil.copytree(FIXTURES / name, home.path, dirs_exist_ok=True)
    register(home, client.pid)


def values_at(records, key):
    """Return the values of a key such as `members[].name` in all of the records."""
    outer, nested, inner = key.partition("[].")
    if nested:
        return values_at([item for record in records for item in record[outer]], inner)
    if key.endswith("?"):
        return [record[key[:-1]] for record in records if key[:-1] in record]
    return [record[key] for record in records]


def has_type(value, pinned):
    if isinstance(pinned, list):  # An enum, which may have gained values.
        return isinstance(value, str)
    if pinned == "any":
        return True
    names = [name.partition(" of ")[0] for name in pinned.split("|")]
    if "date-time" in names and isinstance(value, str):
        return re.fullmatch(TIMESTAMP, value) is not None
    return any(type(value) in JSON_TYPES[name] for name in names)


def as_cell(value):
    """Return a JSON value as a pipe shows it, by the rules in docs/records.md."""
    if value is None or value == []:
        return "-"
    if isinstance(value, list):
        return ",".join(item["name"] if isinstance(item, dict) else item for item in value)
    if not isinstance(value, str):
        return json.dumps(value)
    return value.translate(ESCAPES)


def piped_rows(words, pinned):
    """Run a command into a pipe, and return the cells of the released columns."""
    width = len(pinned["columns"])
    if not pinned.get("draws"):
        return [row.split("\t")[:width] for row in run(*words).out.split("\n")[:-1]]
    # A tree is drawn in a pipe too, so its columns show only with -0, which has no rows.
    present_width = len(describe_commands()[" ".join(["claudefs", *words[:2]])]["columns"])
    cells = [as_cell(cell or None) for cell in run(*words, "-0").out.split("\0")[:-1]]
    return [cells[start : start + width] for start in range(0, len(cells), present_width)]


@pytest.mark.parametrize("line", RELEASED["outputs"])
def test_a_command_prints_its_released_keys_and_columns(home, client, line):
    pinned, words = RELEASED["outputs"][line], shlex.split(line)
    fill(home, client)
    printed = get(*words)
    assert isinstance(printed, list if "array" in pinned else dict)
    records = printed if "array" in pinned else [printed]
    assert records
    for key, pinned_type in RELEASED["records"][pinned.get("array") or pinned["object"]].items():
        assert all(has_type(value, pinned_type) for value in values_at(records, key)), key

    if pinned.get("writes"):
        fill(home, client)
    if "document" in pinned:  # The pipe gets the text of this key, and no columns.
        assert run(*words).out == printed[pinned["document"]]
        return
    rows = piped_rows(words, pinned)
    expected = [[as_cell(record[column]) for column in pinned["columns"]] for record in records]
    if "now" in pinned:  # This column holds the time of the run.
        place = pinned["columns"].index(pinned["now"])
        for row in rows + expected:
            assert re.fullmatch(TIMESTAMP, row.pop(place))
    assert rows == expected


def test_every_released_command_with_columns_is_run():
    """The exception is `watch`, which never ends: its columns are read from its declaration."""
    lines = [f"claudefs {line} " for line in RELEASED["outputs"]]
    not_run = [
        name
        for name, command in RELEASED["commands"].items()
        if "columns" in command and not any(line.startswith(f"{name} ") for line in lines)
    ]
    assert not_run == ["claudefs watch"]


@pytest.mark.parametrize("line", RELEASED["exit statuses"])
def test_a_command_keeps_its_exit_status(home, client, line):
    fill(home, client)
    home.write("../damaged/projects/p/a.jsonl", "not JSON\n")
    home.write("../damaged/teams/crew/config.json", "not JSON")
    home.write("../file", "")
    done = run(*shlex.split(line), status=None)
    assert done.returncode == RELEASED["exit statuses"][line], done.err


@pytest.mark.parametrize("words", ["sessions tree", "tasks graph", "plans show"])
def test_a_command_that_gives_a_pipe_no_columns_promises_none(words):
    assert "Columns in a pipe" not in run(*words.split(), "--help").out
    assert "Columns in a pipe" in run(words.split()[0], "list", "--help").out
