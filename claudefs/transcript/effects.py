"""Whether a call changed anything, and with which values.

Todos, tasks, teams, plans and files are all rebuilt from calls, and all of them ask `effect_of`.
"""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from claudefs.base.codec import Json, as_count, as_list, as_object, as_objects, as_text
from claudefs.base.disk import lines
from claudefs.base.disk.needles import Needles, lines_holding
from claudefs.base.errors import OnDamage, ignore
from claudefs.transcript.file import Transcript, reporting
from claudefs.transcript.filters import EventFilter
from claudefs.transcript.jsonl import RecordFile
from claudefs.transcript.pairing import ParsedRecord, Step
from claudefs.transcript.reader import EventReader
from claudefs.transcript.records import Outcome, Record
from claudefs.transcript.tools import Hunk, applied_hunks, sole_outcome

# The client accepts these for the names in a tool's schema, and records the call as it was made.
_PROPER_NAMES = {
    "path": "file_path",
    "old_str": "old_string",
    "new_str": "new_string",
    "id": "taskId",
    "task_id": "taskId",
    "title": "subject",
    "active_form": "activeForm",
}
_CALLS_AND_MAIL = EventFilter(kinds=["tool_call", "tool_result", "message"], subagents=True)


class Effect(NamedTuple):
    """A call's inputs under their proper names, and the client's own account of what it did.

    Where both give a value the `outcome` counts, since the client, a hook or a person may have
    changed the inputs. It is empty for the subagents of older clients, and until there is a result.
    """

    inputs: Json
    outcome: Json


def effect_of(step: Step) -> Effect | None:
    """What a call did; None if it failed, was refused, or is only staged for a later review."""
    if step.has_failed:
        return None
    outcome = sole_outcome(step.result_record)
    if outcome.get("staged") or outcome.get("error") or outcome.get("success") is False:
        return None
    given = as_object(step.event.input)
    renamed = {name: given[other] for other, name in _PROPER_NAMES.items() if other in given}
    return Effect(renamed | given, outcome)


class ShellChange(NamedTuple):
    """A file that a shell command changed. The client leaves out the `hunks` of some.

    They come from git, so unlike an edit's they have the file's own tabs and line endings.
    """

    path: str
    creates: bool
    deletes: bool
    hunks: list[Hunk] | None


def shell_changes(result_record: Record) -> list[ShellChange]:
    """The files that a result says its command changed, whether or not that succeeded."""
    if not (type(result_record.outcome) is Outcome and result_record.outcome.bash_edit_diff):
        return []
    diff = as_object(sole_outcome(result_record).get("bashEditDiff"))
    shown = {as_text(file.get("filePath")): file for file in as_objects(diff.get("files"))}
    changed, created, deleted = (
        dict.fromkeys(map(as_text, as_list(diff.get(name))))
        for name in ("changedFiles", "createdFiles", "deletedFiles")
    )
    return [
        ShellChange(
            path,
            creates=path in created or shown.get(path, {}).get("created") is True,
            deletes=path in deleted or shown.get(path, {}).get("deleted") is True,
            hunks=_whole_hunks(shown[path]) if path in shown else None,
        )
        for path in filter(None, shown | changed | created | deleted)
    ]


def _whole_hunks(file: Json) -> list[Hunk] | None:
    """A file's hunks, unless one has fewer lines than it says."""
    hunks = applied_hunks({"structuredPatch": file.get("hunks")})
    for hunk, stored in zip(hunks, as_objects(file.get("hunks")), strict=True):
        if len(hunk.lines) < max(map(as_count, map(stored.get, ("oldLines", "newLines")))):
            return None
    return hunks


def read_calls(
    file: Transcript, tools: Collection[str], needles: Needles, on_damage: OnDamage
) -> list[ParsedRecord]:
    """The records that hold a needle, with the results of their calls to these tools.

    A result names no tool, so each call is followed until it is answered. Records between the two
    may be given too.
    """
    found: list[ParsedRecord] = []
    with reporting(file.path, on_damage), EventReader(file, _CALLS_AND_MAIL, on_damage) as reader:
        reader.file.check_start()
        found += reader.on_lines(_lines_until_answered(reader.file, tools, needles))
    return found


def _lines_until_answered(
    file: RecordFile, tools: Collection[str], needles: Needles
) -> Iterator[lines.Line]:
    position = 0
    awaited: set[str | None] = set()

    def note(line: lines.Line) -> int:
        start, end, text = line
        for block in (
            each for record in file.decode(start, text, ignore) for each in record.blocks
        ):
            if block.name in tools:
                awaited.add(block.id)
            elif block.is_result:
                awaited.discard(block.tool_use_id)
        return end

    for line in lines_holding(file.file, needles):
        if line[0] >= position:
            yield line
            position = note(line)
            following = lines.forward(file.file, position)
            while awaited and (later := next(following, None)):
                yield later
                position = note(later)
