"""JSON Schema, derived from the record types."""

import dataclasses
import inspect
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

from claudefs.model.events import Event
from claudefs.model.files import ChangedFile, FileContent, FileDiff, FileVersion
from claudefs.model.live import Change, Process
from claudefs.model.sessions import (
    Encoding,
    MatchCount,
    Project,
    SearchResult,
    Session,
    SessionDetails,
    TreeNode,
)
from claudefs.model.teams import Message, Receipt, Team, TeamDetails
from claudefs.model.upkeep import Archived, Finding, MoveStep, Removed, Renamed
from claudefs.model.usage import OPTIONAL_KEYS, ToolUsage, Usage
from claudefs.model.work import Plan, PlanText, Task, Todo

RECORDS: dict[str, type] = {
    "session": Session, "session-details": SessionDetails, "project": Project, "event": Event,
    "tree-node": TreeNode, "match-count": MatchCount, "usage": Usage, "team": Team, "task": Task,
    "message": Message, "receipt": Receipt, "todo": Todo, "plan": Plan, "plan-text": PlanText,
    "process": Process, "change": Change, "finding": Finding, "archived": Archived,
    "encoding": Encoding, "search-result": SearchResult, "team-details": TeamDetails,
    "move-step": MoveStep, "renamed": Renamed, "removed": Removed, "tool-usage": ToolUsage,
    "changed-file": ChangedFile, "file-version": FileVersion, "file-content": FileContent,
    "file-diff": FileDiff,
}  # fmt: skip
_DIALECT = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
_PLAIN = {str: "string", int: "integer", float: "number", bool: "boolean", NoneType: "null"}
_ONLY_ON_REQUEST: dict[type, tuple[str, ...]] = {Usage: OPTIONAL_KEYS, MatchCount: ("count",)}


def schema_of(name: str | None) -> dict[str, Any]:
    """Make the schema of one record, or of all of them under `$defs`.

    A schema allows keys that it does not list, because a later release may add some.
    """
    if name is None:
        return {**_DIALECT, "$defs": {name: _object(record) for name, record in RECORDS.items()}}
    return {**_DIALECT, "title": name, **_object(RECORDS[name])}


def _object(record: type) -> dict[str, Any]:
    hints = get_type_hints(record, include_extras=True)
    properties = {name.rstrip("_"): _value(hint) for name, hint in hints.items()}
    return {
        "description": inspect.getdoc(record),
        "type": "object",
        "properties": properties,
        "required": [key for key in properties if key not in _ONLY_ON_REQUEST.get(record, ())],
    }


def _value(hint: Any) -> dict[str, Any]:
    origin, parts = get_origin(hint), get_args(hint)
    if origin is Annotated:
        return {**_value(parts[0]), "format": parts[1]}
    if origin is Literal:
        return {"type": "string", "enum": list(parts)}
    if origin in (Union, UnionType):  # always of one type and None
        value = _value(parts[0])
        return {**value, "type": [value["type"], "null"]}
    if origin is list:
        return {"type": "array", "items": _value(parts[0])}
    if origin is dict:
        return {"type": "object", "additionalProperties": _value(parts[1])}
    if isinstance(hint, type) and dataclasses.is_dataclass(hint):
        return _object(hint)
    return {} if hint is Any else {"type": _PLAIN[hint]}
