"""Describe the public interface, in the form in which tests/released_interface.json pins it.

At a release, once tests/project/test_interface.py passes, pin what has been added:

    claudefs schema | python -m tools.interface

The pin's `outputs` and `exit statuses` are example commands. They are edited by hand, and kept.
"""

import dataclasses
import inspect
import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

import claudefs
from tools.manual import commands

PIN = Path(__file__).parent.parent / "tests" / "released_interface.json"
Json = dict[str, Any]
_LINE_WIDTH = 100
# Records are only read, so one may gain a field that has no default.
_MADE_BY_CALLERS = ("Damage", "EventFilter", "Root")


def describe_commands() -> Json:
    """Return the arguments, options and piped columns of each command, by its full name."""
    return {name: _command(command) for name, command in commands()}


def _command(command: click.Command) -> Json:
    # Not get_params(), which caches the help option of whichever context asked first.
    context = click.Context(command, **command.context_settings)
    parameters = [*command.params, click.Option(context.help_option_names, is_flag=True)]
    arguments: Json = {}
    options: Json = {}
    required = []
    for parameter in parameters:
        if isinstance(parameter, click.Option):
            names = [*parameter.opts, *parameter.secondary_opts]
            long_names = [name for name in names if name.startswith("--")] or names
            short_names = [name for name in names if name not in long_names]
            for name in long_names:
                options[name] = _without_empty({"short": short_names, **_values(parameter)})
            label = long_names[0]
        else:
            label = str(len(arguments) + 1)  # An argument is known by its position.
            arguments[label] = _without_empty(_values(parameter))
        if parameter.required:
            required.append(label)
    view = getattr(command, "view", None)
    columns = list(view.piped) if view else []
    described = _without_empty({"arguments": arguments, "options": options, "columns": columns})
    return {"required": required, **described}


def _values(parameter: click.Parameter) -> Json:
    """Say what an option or argument takes: nothing, a value, or one of a list of choices."""
    choices = getattr(parameter.type, "choices", None) or getattr(parameter, "among", None)
    takes: str | list[str]
    if isinstance(parameter, click.Option) and parameter.is_flag:
        takes = "nothing"
    else:
        takes = list(choices) if choices else "value"
    return {"takes": takes, "repeatable": parameter.multiple or parameter.nargs == -1}


def describe_records(schemas: Json) -> Json:
    """Return the type of each key of each record, given what `claudefs schema` prints."""
    return {name: _keys(schema) for name, schema in schemas["$defs"].items()}


def _keys(schema: Json, prefix: str = "") -> Json:
    """Flatten an object's schema. `a[].b` is within a list, and `a?` may be absent."""
    keys = {}
    for name, value in schema["properties"].items():
        key = prefix + name
        keys[key if name in schema["required"] else f"{key}?"] = _type(value)
        if "properties" in value:
            keys |= _keys(value, f"{key}.")
        if "properties" in value.get("items", {}):
            keys |= _keys(value["items"], f"{key}[].")
    return keys


def _type(schema: Json) -> str | list[str]:
    """Name a type, as in `array of string` or `integer|null`, or list an enum's values."""
    types = schema.get("type", "any")
    name, *alternatives = [types] if isinstance(types, str) else types
    if "enum" in schema and not alternatives:
        return list(schema["enum"])
    name = schema.get("format", name)
    if contents := schema.get("items") or schema.get("additionalProperties"):
        name = f"{name} of {_type(contents)}"
    return "|".join([name, *alternatives])


def describe_library() -> Json:
    """Return the signature of each exported name, and the bases and attributes of a class."""
    library = {}
    for name in claudefs.__all__:
        value = getattr(claudefs, name)
        if isinstance(value, type):
            library[name] = _class(value)
        elif callable(value):
            library[name] = _signature(value)
        else:
            library[name] = {}
    return library


def _class(cls: type) -> Json:
    bases = [base.__name__ for base in cls.__mro__[1:] if _is_public(base)]
    described = _without_empty({"bases": bases})
    if dataclasses.is_dataclass(cls):
        described["attributes"] = [field.name for field in dataclasses.fields(cls)]
    if cls.__name__ in _MADE_BY_CALLERS:
        described |= _signature(cls)
    return described


def _is_public(cls: type) -> bool:
    return cls is Exception or cls.__name__ in claudefs.__all__


def _signature(function: Callable[..., Any]) -> Json:
    positional, keywords, required, defaults = [], [], [], {}
    for name, parameter in inspect.signature(function).parameters.items():
        if parameter.kind is parameter.POSITIONAL_OR_KEYWORD:
            positional.append(name)
        elif parameter.kind is parameter.POSITIONAL_ONLY:
            positional.append(f"{name} (by position only)")
        elif parameter.kind is parameter.KEYWORD_ONLY:
            keywords.append(name)
        else:
            continue
        if parameter.default is parameter.empty:
            required.append(name)
        elif callable(parameter.default):
            defaults[name] = "optional"
        else:
            defaults[name] = repr(parameter.default)
    described = {"positional": positional, "keywords": keywords, "defaults": defaults}
    return {"required": required, **_without_empty(described)}


def _without_empty(described: Json) -> Json:
    return {key: value for key, value in described.items() if value}


def _take_common_options(described: Json) -> Json:
    """Remove the options that every command but the groups has, and return them."""
    groups = {name.rpartition(" ")[0] for name in described}
    tables = [command["options"] for name, command in described.items() if name not in groups]
    common = {
        name: option
        for name, option in tables[0].items()
        if all(table.get(name) == option for table in tables)
    }
    for table in tables:
        for name in common:
            del table[name]
    return common


def _formatted(value: Any, indent: str = "", column: int = 0) -> str:
    """Write JSON with each object on one line where it fits, and each list on one line."""
    line = json.dumps(value)
    if not isinstance(value, dict) or column + len(line) < _LINE_WIDTH:
        return line
    inner = indent + "  "
    members = []
    for key, member in value.items():
        start = f"{inner}{json.dumps(key)}: "
        members.append(start + _formatted(member, inner, len(start)))
    return "{\n" + ",\n".join(members) + f"\n{indent}}}"


def main() -> None:
    """Rewrite the pin, with the output of `claudefs schema` on standard input."""
    described = describe_commands()
    pin = json.loads(PIN.read_bytes()) | {
        "common options": _take_common_options(described),
        "commands": described,
        "records": describe_records(json.load(sys.stdin)),
        "library": describe_library(),
    }
    PIN.write_text(_formatted(pin) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
