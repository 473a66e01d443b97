"""The gist of any JSON object, so that no call and no record of a new kind is shown as a blank."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from claudefs.base import codec
from claudefs.base.codec import Json

_MOST_VALUES = 8
_LONGEST_VALUE = 200
_MAIN_FIELDS = (
    "content", "text", "message", "summary", "customTitle", "aiTitle", "lastPrompt", "relocatedCwd",
    "prUrl", "frameUrl", "filename", "model", "hook_name", "description", "status",
)  # fmt: skip
# Any record may have these, whatever it says.
_ENVELOPE = frozenset({
    "type", "subtype", "timestamp", "written_at", "cwd", "version", "gitBranch", "slug", "level",
    "isSidechain", "isMeta", "userType", "entrypoint", "sessionKind", "teamName", "forkedFrom",
    "uuid", "signature",
})  # fmt: skip
_ID_ENDINGS = ("Id", "ID", "_id", "Uuid", "_uuid")


def said_by(record: Json) -> str:
    """The gist of a record or a block of which nothing more is known, without its ids."""
    fields = {k: v for k, v in record.items() if not (k in _ENVELOPE or k.endswith(_ID_ENDINGS))}
    return gist(fields, _MAIN_FIELDS) or gist(_ids_in(record), ())


def _ids_in(record: Json) -> Json:
    """The ids by which a record points elsewhere."""
    own = ("sessionId", "session_id", "parentUuid", "agentId", "promptId")
    return {k: v for k, v in record.items() if k.endswith(_ID_ENDINGS) and k not in own}


def gist(fields: Json, main: Iterable[str], *, with_long: bool = False) -> str:
    """The first of the `main` fields that has text; or else the first few values, by their names.

    A value is given whole or not at all, since a secret that is cut short cannot be recognised.
    One long value follows the short ones if `with_long`, or if there are none.
    """
    for name in main:
        if type(text := fields.get(name)) is str and text.strip():
            return text
    values = list(islice(_values(fields), 4 * _MOST_VALUES))
    if len(values) == 1 and type(values[0][1]) is str:
        return values[0][1]
    pairs = [f"{name}={_as_text(value)}" for name, value in values]
    short = [pair for pair in pairs if len(pair) <= _LONGEST_VALUE]
    long = [pair for pair in pairs if len(pair) > _LONGEST_VALUE and (with_long or not short)]
    return " ".join(short[:_MOST_VALUES] + long[:1])


def _values(fields: Json) -> Iterator[tuple[str, Any]]:
    """Each value at any depth that is not empty, with its name. A plain list is one value."""
    pending = list(reversed(fields.items()))
    while pending:
        name, value = pending.pop()
        if type(value) is dict:
            pending += reversed(value.items())
        elif type(value) is list and any(type(item) in (dict, list) for item in value):
            pending += ((name, item) for item in reversed(value))
        elif value not in (None, "", []):
            yield name, value


def _as_text(value: Any) -> str:
    if type(value) is list:
        return ",".join(map(_as_text, value))
    return value if type(value) is str else codec.dumps(value).decode()
