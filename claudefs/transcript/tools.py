"""The client's built-in tools, and what their inputs mean."""

import re
from typing import Any

from claudefs.codec import (
    Json,
    as_id,
    as_object,
    as_objects,
    as_text,
    strings_in,
)
from claudefs.model.events import Event
from claudefs.paths import joined_path
from claudefs.text import one_line
from claudefs.transcript.records import Record

SPAWNING_TOOLS = ("Agent", "Task")
TASK_TOOLS = ("TaskCreate", "TaskUpdate", "TaskList")
SHELL_TOOLS = ("Bash", "PowerShell")
TODO_TOOL = "TodoWrite"
READ_TOOL = "Read"
MAIL_TOOL = "SendMessage"
PLAN_TOOL = "ExitPlanMode"
QUESTION_TOOL = "AskUserQuestion"
# The tools that change a file, each with the inputs that hold the change.
EDITING_TOOLS = {
    "Edit": ("old_string", "new_string", "replace_all"),
    "MultiEdit": ("edits",),
    "Write": ("content",),
    "NotebookEdit": ("new_source",),
}
# When these go well, their results only repeat a file, the call, or what a person answered.
QUIET_TOOLS = frozenset({READ_TOOL, TODO_TOOL, *EDITING_TOOLS, QUESTION_TOOL})

_LONGEST_SUMMARY = 300
# For each tool, the inputs that say most. Other tools give the first of `_TELLING` that they have.
_SUMMARY_INPUTS = {
    "Grep": ("pattern", "path"),
    "Glob": ("pattern", "path"),
    **dict.fromkeys(SPAWNING_TOOLS, ("name", "description")),
    "TaskUpdate": ("taskId", "status", "owner", "subject"),
    MAIL_TOOL: ("recipient", "summary"),
    "Skill": ("skill", "args"),
}
_TELLING = (
    "command", "file_path", "notebook_path", "url", "query", "pattern", "path", "subject",
    "team_name", "description", "plan", "prompt",
)  # fmt: skip
_SUMMARY_LISTS = {TODO_TOOL: ("todos", "content"), QUESTION_TOOL: ("questions", "question")}
_NAMING_INPUTS = {
    **dict.fromkeys(SHELL_TOOLS, "command"),
    **dict.fromkeys(SPAWNING_TOOLS, "subagent_type"),
    "Skill": "skill",
}
# The first word without its directory, after any `cd DIR &&` and `NAME=value`.
_NAME = re.compile(
    r"(?:\s*cd [^&;\n]*(?:&&|;|\n)|\s*\w+=[^\s'\"]* )*+\s*(?:\S*/)?([\w.:+-]{1,64})(?!\S)"
)
_LANGUAGES = {("Bash", "command"): "bash", (PLAN_TOOL, "plan"): "markdown"}


def call_summary(tool: str | None, arguments: Any) -> str:
    """A call in one line: the command, the path, the pattern."""
    inputs, said = as_object(arguments), ""
    if tool in _SUMMARY_LISTS:
        items, name = _SUMMARY_LISTS[tool]
        texts = (as_text(item.get(name)) for item in as_objects(inputs.get(items)))
        said = "; ".join(filter(None, texts))
    elif tool in _SUMMARY_INPUTS:
        said = " ".join(filter(None, map(as_id, map(inputs.get, _SUMMARY_INPUTS[tool]))))
    return one_line(said or _telling(inputs) or next(strings_in(arguments), ""), _LONGEST_SUMMARY)


def _telling(inputs: Json) -> str | None:
    for name in _TELLING:
        if name in inputs and (text := as_text(inputs[name])):
            return text
    return None


def called_name(call: Event) -> str | None:
    """The program that a call runs, the skill that it uses, or the type of its subagent."""
    key = _NAMING_INPUTS.get(call.tool or "")
    named = _NAME.match(as_text(as_object(call.input).get(key)) or "") if key else None
    return named[1] if named else None


def language_of(tool: str, input_name: str) -> str:
    """The language that an input is written in, if it is known."""
    return _LANGUAGES.get((tool, input_name), "")


def edited_path(call: Event, record: Record) -> str | None:
    """The file that a call changes."""
    return named_path(call, record) if call.tool in EDITING_TOOLS else None


def named_path(call: Event, record: Record) -> str | None:
    """The file that a call concerns. The model may have named it from the record's directory."""
    inputs = as_object(call.input)
    path = as_text(inputs.get("file_path") or inputs.get("notebook_path"))
    return path and joined_path(record.cwd or call.project or "", path)


def proposed_plan(call: Event) -> str | None:
    """The plan that a call puts to the person for approval."""
    return as_text(as_object(call.input).get("plan")) if call.tool == PLAN_TOOL else None


def asked_questions(call: Event) -> str:
    """The questions that a call puts to the person, one to a line."""
    inputs = as_object(call.input) if call.tool == QUESTION_TOOL else {}
    questions = (as_text(each.get("question")) for each in as_objects(inputs.get("questions")))
    return "\n".join(filter(None, questions))


def sent_mail(call: Event) -> str | None:
    """The words that a call sends to another agent."""
    inputs = as_object(call.input) if call.tool == MAIL_TOOL else {}
    return as_text(inputs.get("message")) or as_text(inputs.get("content"))


def with_relative_path(inputs: Json, project: str | None) -> Json:
    """The inputs of a call, with a file inside the project named from there."""
    path = inputs.get("file_path")
    return {**inputs, "file_path": relative_path(path, project)} if type(path) is str else inputs


def relative_path(path: str, project: str | None) -> str:
    """A path inside the project, named from there. Any other stays as it is."""
    if project and path.startswith((f"{project}/", f"{project}\\")):
        return path[len(project) + 1 :]
    return path


def requested_changes(inputs: Json) -> list[tuple[str, str]]:
    """The old and the new text of each change that an edit asks for."""
    changes = []
    for edit in as_objects(inputs.get("edits")) or [inputs]:
        new = edit.get("new_string") or edit.get("content") or edit.get("new_source")
        changes.append((as_text(edit.get("old_string")) or "", as_text(new) or ""))
    return changes


def listed_todos(inputs: Any) -> list[Json] | None:
    """The items in the input of a TodoWrite call; None where it holds no list."""
    todos = as_object(inputs).get("todos")
    return as_objects(todos) if type(todos) is list else None
