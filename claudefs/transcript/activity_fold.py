"""Adding up a transcript's `Activity` in one pass that can stop at any line and resume there."""

from functools import partial

from claudefs.codec import Json, as_count, as_object, as_objects, as_text
from claudefs.model.events import Event
from claudefs.text import one_line
from claudefs.times import to_epoch
from claudefs.transcript import tool_results, tools
from claudefs.transcript.activity import Activity, AgentCall
from claudefs.transcript.file import Transcript
from claudefs.transcript.filters import EVERYTHING
from claudefs.transcript.hashes import id_hash
from claudefs.transcript.line_counts import lines_changed, lines_replaced
from claudefs.transcript.reader import EventReader
from claudefs.transcript.records import SYNTHETIC_MODEL, identity
from claudefs.transcript.remarks import is_refusal
from claudefs.transcript.summary import LONGEST_PROMPT, note_fault
from claudefs.transcript.touches import touch_of
from claudefs.transcript.turns import opens_turn

_SHELLS = ("Bash", "PowerShell")
_WORK = ("reply", "thinking", "tool_call", "tool_result", "interrupt", "error")
_PROMPT_COUNTS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")


class ActivityFold:
    """Adds the records of one file to an activity."""

    def __init__(self, activity: Activity, file: Transcript) -> None:
        self._activity, self._file = activity, file
        self._speaker = file.subagent
        self._uncounted: dict[str, Json] = {}  # inputs, which matter only if no patch comes

    def run(self, end: int) -> None:
        """Read on to `end`. A file that cannot be read is an OSError."""
        with EventReader(
            self._file, EVERYTHING, partial(note_fault, self._activity.faults)
        ) as reader:
            for events, _, record, _ in reader.between(self._activity.offset, end):
                if events:
                    self._note(events, record)
        awaited = self._activity.awaited
        for call_id, inputs in self._uncounted.items():
            awaited[call_id] = *awaited[call_id][:2], *_requested_lines(inputs)
        self._activity.offset = end

    def _note(self, events: list[Event], record: Json) -> None:
        activity = self._activity
        is_own = activity.is_sidechain or events[0].agent_id == self._speaker
        for event in events:
            if event.kind == "tool_call":
                self._note_call(event, record)
            elif event.kind == "tool_result":
                self._note_result(event, record)
            elif event.subtype == "instructions" and event.agent_id:
                activity.briefs.setdefault(event.agent_id, one_line(event.text, LONGEST_PROMPT))
            if is_own and event.kind != "meta":
                self._count(event)
        if is_own:
            self._note_time(events, record)
            if events[0].model not in (None, SYNTHETIC_MODEL):
                activity.context_tokens = _prompt_size(record) or activity.context_tokens

    def _count(self, event: Event) -> None:
        activity = self._activity
        if event.model and event.model != SYNTHETIC_MODEL:
            _tally(activity.models, event.model)
        if event.kind == "tool_call" and event.tool:
            _tally(activity.tools, event.tool)
        elif event.kind == "compaction":
            _tally(activity.compactions, event.subtype or "")
        elif event.kind == "reply" and event.text.strip():
            activity.last_reply = event.text
        if event.is_error and not is_refusal(event):
            activity.errors += 1
            if event.kind == "tool_result" and event.tool in _SHELLS:
                activity.failed_commands.append(tools.call_summary(event.tool, event.input))

    def _note_time(self, events: list[Event], record: Json) -> None:
        """Count the time up to each piece of work, and pass over the time before each turn.

        After a reply, a notification or a schedule may wake the model as a prompt does.
        """
        activity, timestamp = self._activity, record.get("timestamp")
        work = [event.kind for event in events if event.kind in _WORK]
        is_woken = activity.has_answered and record["type"] == "user" and not work
        is_new_turn = is_woken or opens_turn(record, events)
        if work:
            activity.has_answered = work[-1] in ("reply", "interrupt", "error")
        if timestamp and (work or is_new_turn) and timestamp > (activity.clock or ""):
            if activity.clock and not is_new_turn:
                activity.active_ms += round((to_epoch(timestamp) - to_epoch(activity.clock)) * 1000)
            activity.clock = timestamp

    def _note_call(self, call: Event, record: Json) -> None:
        activity, call_id, inputs = self._activity, call.tool_use_id or "", as_object(call.input)
        if call.tool in tools.SPAWNING_TOOLS:
            said = (as_text(inputs.get(key)) for key in ("subagent_type", "name", "description"))
            brief = one_line(as_text(inputs.get("prompt")) or "", LONGEST_PROMPT)
            activity.agent_calls[call_id] = [None, *said, brief]
        elif path := tools.edited_path(call, record):
            if call_id in activity.awaited:  # its id was given out again
                self._settle(call_id, False, (0, 0))
            activity.awaited[call_id] = path, id_hash(identity(record) or ""), 0, 0
            self._uncounted[call_id] = inputs
            if call_id in activity.early:
                self._settle(call_id, *activity.early.pop(call_id))

    def _note_result(self, result: Event, record: Json) -> None:
        activity, call_id = self._activity, result.tool_use_id or ""
        if call_id in activity.agent_calls:
            agent_id = tool_results.spawn_request(result, record).agent_id
            activity.agent_calls[call_id] = list(
                AgentCall(agent_id, *activity.agent_calls[call_id][1:])
            )
        elif call_id in activity.awaited:
            self._settle(call_id, result.is_error, _applied_lines(result, record))
        elif result.tool is None or result.tool in tools.EDITING_TOOLS:
            activity.early[call_id] = result.is_error, _applied_lines(result, record)

    def _settle(self, call_id: str, has_failed: bool, applied: tuple[int, int] | None) -> None:
        path, record_hash, added, removed = self._activity.awaited.pop(call_id)
        inputs = self._uncounted.pop(call_id, None)
        if not has_failed:
            added, removed = applied or (_requested_lines(inputs) if inputs else (added, removed))
            edit = record_hash, id_hash(call_id), added, removed
            self._activity.edits.setdefault(path, []).append(edit)


def _tally(counts: dict[str, int], name: str) -> None:
    counts[name] = counts.get(name, 0) + 1


def _prompt_size(record: Json) -> int:
    """The tokens that a response was given. Of several iterations, the top level is the sum."""
    usage = as_object(as_object(record.get("message")).get("usage"))
    rounds = [part for part in as_objects(usage.get("iterations")) if part.get("type") == "message"]
    counts = rounds[-1] if len(rounds) > 1 else usage
    return sum(as_count(counts.get(key)) for key in _PROMPT_COUNTS)


def _applied_lines(result: Event, record: Json) -> tuple[int, int] | None:
    """The lines that a result says were added and removed, if it says."""
    touch = touch_of(result.tool or "Edit", {}, tool_results.sole_outcome(record), "")
    lines = lines_changed(touch) if touch else (0, 0)
    return lines if any(lines) else None


def _requested_lines(inputs: Json) -> tuple[int, int]:
    return lines_replaced(tools.requested_changes(inputs))
