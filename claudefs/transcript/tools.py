"""A tool call in one line: the command, the path, the pattern."""

import re
from typing import Any, NamedTuple

from claudefs.codec import (
    Json,
    as_count,
    as_id,
    as_list,
    as_object,
    as_objects,
    as_text,
    strings_in,
)
from claudefs.text import one_line
from claudefs.transcript.records import blocks_of, is_result

_LONGEST = 300

# For each tool, the inputs that say most. Others give the first of `_TELLING` that they have.
_INPUTS = {
    "Grep": ("pattern", "path"),
    "Glob": ("pattern", "path"),
    "Agent": ("name", "description"),
    "Task": ("name", "description"),
    "TaskUpdate": ("taskId", "status", "owner", "subject"),
    "SendMessage": ("recipient", "summary"),
    "Skill": ("skill", "args"),
}
_TELLING = (
    "command", "file_path", "notebook_path", "url", "query", "pattern", "path", "subject",
    "team_name", "description", "plan", "prompt",
)  # fmt: skip
_LISTS = {"TodoWrite": ("todos", "content"), "AskUserQuestion": ("questions", "question")}


def call_summary(tool: str | None, arguments: Any) -> str:
    inputs = as_object(arguments)
    if tool in _LISTS:
        items, name = _LISTS[tool]
        said = "; ".join(
            filter(None, (as_text(i.get(name)) for i in as_objects(inputs.get(items))))
        )
    else:
        said = " ".join(filter(None, (as_id(inputs.get(n)) for n in _INPUTS.get(tool or "", ()))))
    telling = (as_text(inputs.get(name)) for name in _TELLING)
    said = said or next(filter(None, telling), "") or next(strings_in(arguments), "")
    return one_line(said, _LONGEST)


# By tool, the inputs that its diff stands for.
EDIT_INPUTS = {
    "Edit": ("old_string", "new_string", "replace_all"),
    "MultiEdit": ("edits",),
    "Write": ("content",),
}
_LANGUAGES = {("Bash", "command"): "bash", ("ExitPlanMode", "plan"): "markdown"}
_TODO_MARKS = {"completed": "x", "in_progress": ">"}
_SPILL_OPENS, _SPILL_CLOSES = "<persisted-output>", "</persisted-output>"


class Hunk(NamedTuple):
    """Each of `lines` opens with a space, `+`, `-` or a backslash."""

    heading: str
    lines: list[str]


def applied_hunks(record: Json) -> list[Hunk]:
    """The patch in an edit's result. Of several results in a record, none can claim it."""
    if len(result_blocks(record)) != 1:
        return []
    return [
        Hunk(
            f"@@ -{_range(hunk, 'old')} +{_range(hunk, 'new')} @@",
            [line or " " for line in as_list(hunk.get("lines")) if type(line) is str],
        )
        for hunk in as_objects(as_object(record.get("toolUseResult")).get("structuredPatch"))
    ]


def requested_changes(inputs: Json) -> list[tuple[str, str]]:
    """The old and the new text of each change that an edit asks for."""
    return [
        (
            as_text(edit.get("old_string")) or "",
            as_text(edit.get("new_string") or edit.get("content")) or "",
        )
        for edit in as_objects(inputs.get("edits")) or [inputs]
    ]


def checklist(inputs: Json) -> str:
    """The list in a call of TodoWrite."""
    return "\n".join(
        f"[{_TODO_MARKS.get(str(todo.get('status')), ' ')}] {as_text(todo.get('content')) or ''}"
        for todo in as_objects(inputs.get("todos"))
    )


def language_of(tool: str, input_name: str) -> str:
    return _LANGUAGES.get((tool, input_name), "")


def spilled_name(result: str) -> str | None:
    """The name of the file that holds the whole of a result. Its path may be another machine's."""
    found = result.startswith(_SPILL_OPENS) and re.search(r"saved to: (.+)", result[:5000])
    return re.split(r"[/\\]", found[1].strip())[-1] if found else None


def without_spill_tags(result: str) -> str:
    if not result.startswith(_SPILL_OPENS):
        return result
    return result.removeprefix(_SPILL_OPENS).rstrip().removesuffix(_SPILL_CLOSES)


def tokens_compacted(record: Json) -> int:
    return as_count(as_object(record.get("compactMetadata")).get("preTokens"))


def is_housekeeping(agent_id: str, brief: str) -> bool:
    """Whether the client ran this subagent for its own ends."""
    return brief == "Warmup" or agent_id.startswith(("acompact-", "aprompt_suggestion-"))


def result_blocks(record: Json) -> list[Json]:
    return list(filter(is_result, blocks_of(as_object(record.get("message")).get("content"))))


def _range(hunk: Json, side: str) -> str:
    return f"{as_count(hunk.get(f'{side}Start'))},{as_count(hunk.get(f'{side}Lines'))}"
