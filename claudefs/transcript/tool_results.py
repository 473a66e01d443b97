"""What the results of the client's built-in tools mean."""

import re
from typing import Any, NamedTuple

from claudefs.codec import Json, as_count, as_id, as_list, as_object, as_objects, as_text
from claudefs.model.events import Event
from claudefs.transcript.records import Record

_SPILL_OPENS, _SPILL_CLOSES = "<persisted-output>", "</persisted-output>"
_MCP_SPILL_OPENS = "Error: result ("  # though the call did not fail
SPILL_MARK = "saved to"  # stands before the path, in both forms


class Hunk(NamedTuple):
    """A part of a patch. The starts count from 1, and each line opens with its mark."""

    old_start: int
    new_start: int
    lines: list[str]

    @property
    def heading(self) -> str:
        marks = [line[0] for line in self.lines]
        old, new = (marks.count(" ") + marks.count(mark) for mark in "-+")
        return f"@@ -{self.old_start},{old} +{self.new_start},{new} @@"


def applied_hunks(outcome: Json) -> list[Hunk]:
    """The patch that an edit applied."""
    return [
        Hunk(
            as_count(hunk.get("oldStart")),
            as_count(hunk.get("newStart")),
            [line or " " for line in as_list(hunk.get("lines")) if type(line) is str],
        )
        for hunk in as_objects(outcome.get("structuredPatch"))
    ]


class SpawnRequest(NamedTuple):
    """What a call of a spawning tool says of the subagent that it starts."""

    name: str | None
    prompt: str | None
    agent_id: str | None


def spawn_request(call: Event, result_record: Record) -> SpawnRequest:
    inputs, agent_id = as_object(call.input), _outcome(result_record).get("agentId")
    return SpawnRequest(*map(as_text, (inputs.get("name"), inputs.get("prompt"), agent_id)))


def task_changes(inputs: Any, result: Event, result_record: Record) -> list[tuple[str, Json]]:
    """The tasks that a successful call of a task tool speaks of: each id, with its fields."""
    inputs, outcome = as_object(inputs), _outcome(result_record)
    if result.tool == "TaskList":
        tasks = [(task.get("id"), task) for task in as_objects(outcome.get("tasks"))]
    elif result.tool == "TaskCreate":
        said = re.match(r"Task #([0-9]+) created", result.text)
        tasks = [(as_object(outcome.get("task")).get("id") or (said and said[1]), inputs)]
    elif outcome.get("success", result.text.startswith("Updated")) is True:
        tasks = [(inputs.get("taskId"), inputs)]
    else:
        tasks = []
    return [(task_id, fields) for named, fields in tasks if (task_id := as_id(named))]


class Spill(NamedTuple):
    """Where the whole of a result was put: its project's folder, its session, and its name."""

    folder: str
    session_id: str
    name: str


def spill_of(result: str) -> Spill | None:
    """The file that holds the whole of a result. Its path may be another machine's."""
    if result.startswith(_SPILL_OPENS):
        found = re.search(rf"{SPILL_MARK}: (.+)", result[:5000])
    elif result.startswith(_MCP_SPILL_OPENS):
        found = re.search(rf"{SPILL_MARK}:? (.+?\.(?:txt|json))\.?(?!\S)", result[:5000])
    else:
        return None
    if not found:
        return None
    parts = ["", "", "", *re.split(r"[/\\]", found[1].strip())]
    return Spill(folder=parts[-4], session_id=parts[-3], name=parts[-1])


def without_spill_tags(result: str) -> str:
    if not result.startswith(_SPILL_OPENS):
        return result
    return result.removeprefix(_SPILL_OPENS).rstrip().removesuffix(_SPILL_CLOSES)


def _outcome(result_record: Record) -> Json:
    """The client's own, structured account of a result."""
    return as_object(result_record.get("toolUseResult"))


def sole_outcome(result_record: Record) -> Json:
    """The outcome of a record's result. One with several results does not say whose it holds."""
    results = sum(block.is_result for block in result_record.blocks)
    return _outcome(result_record) if results == 1 else {}


def without_result_tags(result: str) -> str:
    """A result without the tags that the client puts around an error or the start of a spill."""
    if result.startswith("<tool_use_error>"):
        return result.removeprefix("<tool_use_error>").rstrip().removesuffix("</tool_use_error>")
    return without_spill_tags(result)
