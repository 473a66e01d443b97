"""Whether a call changed anything, and with which values.

Todos, tasks, teams, plans and files are all rebuilt from calls, and all of them ask `effect_of`.
"""

from collections.abc import Collection, Iterator
from itertools import chain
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
from claudefs.transcript.tools import Hunk, applied_hunks, inputs_of, sole_outcome

_EARLY_RESULT_REACH = 1 << 14  # some clients write a quick result just before its call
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
    return Effect(inputs_of(step.event), outcome)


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
    may be given too. After them come the results of subagents that progress records repeat, since
    a transcript may have been kept without its subagents' files.
    """
    found: list[ParsedRecord] = []
    awaited: set[str] = set()
    answered: set[str | None] = set()
    with (
        reporting(file.path, on_damage),
        EventReader(file, _CALLS_AND_MAIL, on_damage, bare=True) as reader,
    ):
        reader.parser.pairs_calls = reader.parser.drops_repeats = True
        reader.parser.with_text = False
        reader.file.check_start()
        for parsed in reader.on_lines(_lines_while(awaited, reader.file, needles)):
            found.append(parsed)
            blocks, end = parsed.record.blocks, parsed.record.offset
            answered.update(block.tool_use_id for block in blocks if block.is_result)
            awaited.update(block.id for block in blocks if block.id and block.name in tools)
            for call in {block.id for block in blocks if block.id in awaited} - answered:
                earlier = reader.file.mentioning(str(call).encode(), end, _EARLY_RESULT_REACH)
                if early := [r for r in earlier if any(b.tool_use_id == call for b in r.blocks)]:
                    found += reader.read(early[:1])
                    answered.add(call)
            awaited -= awaited & answered
        inner = (each for parsed in found for each in nested_records(reader.file, parsed.record))
        nested = {each.uuid: each for each in inner}
        reader.parser.drops_repeats = False
        for parsed in reader.read(nested.values()):
            if parsed.answered:
                found.append(ParsedRecord([], parsed.record, parsed.answered))
    return found


def nested_records(file: RecordFile, record: Record) -> Iterator[Record]:
    """The subagent's record that a progress record repeats, as some clients write them."""
    if (data := record.progress) and data.type in ("agent_progress", "skill_progress"):
        for nested in file.decode(record.offset, bytes(data.message), ignore):
            nested.timestamp = nested.timestamp or record.timestamp
            nested.git_branch, nested.cwd = record.git_branch, nested.cwd or record.cwd
            nested.agent_id = data.agent_id or as_text(record.get("parentToolUseID")) or data.type
            yield nested


def _lines_while(awaited: set[str], file: RecordFile, needles: Needles) -> Iterator[lines.Line]:
    """The lines that hold a needle, each with those that follow while a result is awaited."""
    position = 0
    for first in lines_holding(file.file, needles):
        if first[0] >= position:
            for line in chain([first], lines.forward(file.file, first[1])):
                yield line
                position = line[1]
                if not awaited:
                    break
