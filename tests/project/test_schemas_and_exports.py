"""What is promised to programs: schemas, exported names, and manuals that match the commands."""

import json
import re
import shutil
import signal
import subprocess
from dataclasses import is_dataclass
from functools import cache

import pytest
from jsonschema import Draft202012Validator
from support.build import register
from support.drive import FIXTURES, PRINTS, REPO, get, need, run

import claudefs
from claudefs.model import keys_of
from claudefs.model.schema import RECORDS
from tools.manual import commands, generated


@pytest.fixture
def root(home, client):
    for name in ("2.1.358", "spec"):
        shutil.copytree(FIXTURES / name, home.path, dirs_exist_ok=True)
    shutil.rmtree(home.path / "sessions")  # they may be running elsewhere, which stops a move
    register(home, client.pid)
    return home


@cache
def valid_schema(name):
    schema = get("schema", name)
    Draft202012Validator.check_schema(schema)
    return schema


def assert_match_schema(name, records):
    schema = valid_schema(name)
    validator = Draft202012Validator({**schema, "additionalProperties": False})
    assert records
    for record in records:
        validator.validate(record)
        for key, value in record.items():
            if value and schema["properties"][key].get("format"):
                assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z", value)


@pytest.mark.parametrize("words", PRINTS)
def test_json_matches_its_schema(root, words):
    printed = get(*words.split())
    assert_match_schema(PRINTS[words], printed if isinstance(printed, list) else [printed])


def test_changes_and_their_records_match_their_schemas(root, start):
    _, changes = start("watch", "--initial").says("ready").finish(signal.SIGTERM)
    assert_match_schema("change", changes)
    for resource in {change["resource"] for change in changes}:
        assert_match_schema(
            resource, [change["record"] for change in changes if change["resource"] == resource]
        )


def test_every_command_that_prints_records_is_checked():
    printing = [
        name.removeprefix("claudefs ") for name, found in commands() if getattr(found, "view", None)
    ]
    unchecked = {name for name in printing if not any(words.startswith(name) for words in PRINTS)}
    assert unchecked == {"watch"}  # which never ends, and has its own test
    assert json.loads(run("schema").out)["$defs"].keys() == {*PRINTS.values(), "change"}


@pytest.mark.parametrize("name", RECORDS)
def test_every_key_is_documented(name):
    sections = (REPO / "docs/records.md").read_text(encoding="utf-8").split("\n## ")
    (section,) = (text for text in sections if name in text.partition("\n")[0].split(", "))
    keys = set(keys_of(RECORDS[name]))
    for base in RECORDS[name].__bases__:
        if is_dataclass(base):  # its keys are in its own section
            keys -= set(keys_of(base))
    assert {key for key in keys if f"`{key}`" not in section} == set()


def test_every_exported_name_is_there_and_documented():
    page = (REPO / "docs/library.md").read_text(encoding="utf-8")
    for name in claudefs.__all__:
        assert getattr(claudefs, name).__name__ == name
        assert re.search(f"`{name}[`(]", page), name


def test_generated_files_have_not_drifted():
    files = generated()
    paths = [*REPO.glob("man/*"), *REPO.glob("completions/*")]
    present = {path.relative_to(REPO).as_posix() for path in paths}
    assert present | {"docs/commands.md"} == files.keys(), "run `make manual`"
    for name, text in files.items():
        assert (REPO / name).read_text(encoding="utf-8") == text, "run `make manual`"


def test_man_pages_are_clean():
    pages = sorted((REPO / "man").iterdir())
    done = subprocess.run([need("mandoc"), "-Tlint", *pages], capture_output=True, text=True)
    complaints = done.stdout.splitlines()
    assert [line for line in complaints if "referenced manual not found" not in line] == []
