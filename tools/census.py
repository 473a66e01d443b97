"""List what the client's published types name, and `census.toml` has no verdict on.

It exits with 1 if there is any. Judge each, act on it, and add it to the table.
"""

import argparse
import re
import subprocess
import sys
import tarfile
import tempfile
import tomllib
from collections.abc import Iterator
from pathlib import Path

VERDICTS = Path(__file__).with_suffix(".toml")
_TOOL_TYPES = ("@anthropic-ai/claude-code", "package/sdk-tools.d.ts")
_MESSAGE_TYPES = ("@anthropic-ai/claude-agent-sdk", "package/sdk.d.ts")
_DECLARATION = r"(?m)^(?:export )?(?:declare )?(?:type|interface) (\w+)"

Names = dict[str, set[str]]


def published(package: str, member: str) -> str:
    """The text of one file in the newest version of an npm package."""
    with tempfile.TemporaryDirectory() as folder:
        command = ["npm", "pack", "--silent", "--ignore-scripts", package]
        name = subprocess.check_output(command, cwd=folder, text=True).strip()
        print(f"reading {name}", file=sys.stderr)
        with tarfile.open(Path(folder, name)) as archive:
            archive.extract(member, folder, filter="data")
        return Path(folder, member).read_text(encoding="utf-8")


def declarations(source: str) -> dict[str, str]:
    """The body of each type in a TypeScript file, by its name."""
    _, *parts = re.split(_DECLARATION, re.sub(r"(?s)/\*.*?\*/", "", source))
    return dict(zip(parts[::2], parts[1::2], strict=True))


def fields(body: str) -> Iterator[tuple[str, list[str]]]:
    """The outermost fields of a type, or of each in a union, with the strings that each may be."""
    depth = 0
    for token in re.finditer(r"""[{}]|(?<![\[\w])(\w+)\??:((?:\s*\|?\s*["'][\w-]+["'])*)""", body):
        depth += {"{": 1, "}": -1}.get(token[0], 0)
        if token[1] and depth == 1:
            yield token[1], re.findall(r"[\w-]+", token[2])


def names_in(tool_types: str, message_types: str) -> Names:
    """All that the two files name, by the sections of the table."""
    tools, messages = declarations(tool_types), declarations(message_types)

    def values(field: str, *types: str) -> set[str]:
        found = (each for name in types for each in fields(messages[name]))
        return {value for name, strings in found if name == field for value in strings}

    kinds = re.findall(r"\w+", messages["SDKMessage"].partition(";")[0])
    outcomes = re.findall(r"\w+", messages["SDKResultMessage"].partition(";")[0])
    return {
        "tools": set(re.findall(r"(\w+)Input\b", tools["ToolInputSchemas"])),
        "messages": values("type", *kinds, *outcomes),
        "subtypes": values("subtype", *kinds),
        "origins": values("kind", "SDKMessageOrigin") | values("subkind", "SDKMessageOrigin"),
        "run-fields": {name for each in outcomes for name, _ in fields(messages[each])},
        "result-fields": {
            f"{tool}.{name}"
            for tool in re.findall(r"(\w+)Output\b", tools["ToolOutputSchemas"])
            for name, _ in fields(tools[f"{tool}Output"])
        },
    }


def verdicts() -> dict[str, Names]:
    """By section and by verdict, the names that were judged."""
    return {
        section: {verdict: set(_spelt_out(text)) for verdict, text in judged.items()}
        for section, judged in tomllib.loads(VERDICTS.read_text(encoding="utf-8")).items()
    }


def _spelt_out(text: str) -> Iterator[str]:
    """The names in a list. After `Tool:`, they are that tool's fields."""
    tool = ""
    for word in text.split():
        if word.endswith(":"):
            tool = word.replace(":", ".")
        else:
            yield tool + word


def unjudged(found: Names) -> list[str]:
    judged = {section: set().union(*each.values()) for section, each in verdicts().items()}
    return [
        f"{section}\t{name}"
        for section, names in found.items()
        for name in sorted(names - judged.get(section, set()))
    ]


def main() -> int:
    argparse.ArgumentParser(description=__doc__).parse_args()
    found = names_in(published(*_TOOL_TYPES), published(*_MESSAGE_TYPES))
    if empty := [section for section, names in found.items() if not names]:
        sys.exit(f"the types have changed their form: found no {', '.join(empty)}")
    new = unjudged(found)
    for line in new:
        print(line)
    counts = ", ".join(f"{len(names)} {section}" for section, names in found.items())
    print(f"{len(new)} not judged, of {counts}", file=sys.stderr)
    return 1 if new else 0


if __name__ == "__main__":
    sys.exit(main())
