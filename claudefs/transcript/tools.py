"""The client's built-in tools: what a call asks for, and how it went.

The terminal, the export and the index all describe calls with these functions. They take events
rather than a `Step`, since a terminal draws a call before its result has been written.
"""

import re
from collections.abc import Collection
from datetime import datetime
from typing import Any, Literal, NamedTuple

from claudefs.base import codec
from claudefs.base.codec import (
    Json,
    as_count,
    as_id,
    as_list,
    as_object,
    as_objects,
    as_text,
)
from claudefs.base.paths import base_name, joined_path, with_relative_paths
from claudefs.base.text import one_line
from claudefs.model.events import INTERRUPTED, REFUSED, Event
from claudefs.transcript.gist import gist
from claudefs.transcript.programs import program_of
from claudefs.transcript.records import Outcome, Record

Status = Literal["ok", "failed", "refused", "interrupted"]

SPAWNING_TOOLS = ("Agent", "Task")
TASK_TOOLS = ("TaskCreate", "TaskUpdate", "TaskList", "TaskGet")
SHELL_TOOLS = ("Bash", "PowerShell")
TODO_TOOL = "TodoWrite"
TEAM_TOOLS = ("TeamCreate", "TeamDelete")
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
# The model replies through these: a subagent to its caller, or a session to the person.
REPLYING_TOOLS = ("SubagentHandback", "SendUserMessage", "Brief")
# When these go well, their results only repeat a file, the call, or what a person answered.
QUIET_TOOLS = {READ_TOOL, TODO_TOOL, *EDITING_TOOLS, QUESTION_TOOL, *REPLYING_TOOLS, "ToolSearch"}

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
_LONGEST_SUMMARY = 300
# The inputs that make each tool's summary. Any other tool gives the gist of its inputs.
_SUMMARY_INPUTS = {
    "Grep": ("pattern", "path"),
    "Glob": ("pattern", "path"),
    **dict.fromkeys(SPAWNING_TOOLS, ("name", "description")),
    "TaskUpdate": ("taskId", "task_id", "id", "status", "owner", "subject"),
    "Skill": ("skill", "args"),
    "CronCreate": ("cron", "prompt"),
}
_MAIN_INPUTS = (
    "command", "file_path", "notebook_path", "url", "query", "pattern", "path", "subject",
    "team_name", "title", "description", "plan", "reason", "question", "prompt", "message", "text",
    "body", "task_id", "scriptPath",
)  # fmt: skip
_SUMMARY_LISTS = {
    TODO_TOOL: ("todos", "content"),
    QUESTION_TOOL: ("questions", "question"),
    "ReportFindings": ("findings", "summary"),
    "ProposeSkills": ("proposals", "name"),
}
# A workflow's script opens with an object that names and describes it.
_WORKFLOW_HEADING = r"""\b(?:name|description): *(["'`])(.+?)\1"""
_NAMING_INPUTS = {**dict.fromkeys(SPAWNING_TOOLS, "subagent_type"), "Skill": "skill"}
_LONGEST_NAME = 100
_LANGUAGES = {("Bash", "command"): "bash", (PLAN_TOOL, "plan"): "markdown"}
_EXIT_CODE = re.compile(r"(?:Error: )?Exit code ([0-9]{1,5})\b")
_PREVIEW_OPENS, _PREVIEW_CLOSES = "<persisted-output>", "</persisted-output>"
_MCP_PREVIEW_OPENS = "Error: result ("  # though the call did not fail
SAVED_OUTPUT_MARK = "saved to"  # stands before the path, in both forms


def inputs_of(call: Event) -> Json:
    """A call's inputs, also under their proper names."""
    given = as_object(call.input)
    return {name: given[other] for other, name in _PROPER_NAMES.items() if other in given} | given


def call_summary(tool: str | None, arguments: Any) -> str:
    """A call in one line: the command, the path, the pattern."""
    inputs = arguments if type(arguments) is dict else {"input": arguments}
    if replying := reply_input(tool):  # its words are an event of their own
        inputs = {name: value for name, value in inputs.items() if name != replying}
    said = _particular_summary(tool, inputs) or gist(inputs, _MAIN_INPUTS, with_long=True)
    if not said and inputs and arguments:
        said = codec.dumps(inputs).decode()
    return one_line(said, _LONGEST_SUMMARY)


def _particular_summary(tool: str | None, inputs: Json) -> str:
    if tool in _SUMMARY_LISTS:
        items, name = _SUMMARY_LISTS[tool]
        texts = (as_text(item.get(name)) for item in as_objects(inputs.get(items)))
        return "; ".join(filter(None, texts))
    if tool in _SUMMARY_INPUTS:
        return " ".join(filter(None, map(as_id, map(inputs.get, _SUMMARY_INPUTS[tool]))))
    if tool == MAIL_TOOL:
        payload = as_object(inputs.get("message")) or inputs
        said = _mail_text(inputs) or inputs.get("summary")
        parts = [said] if said else map(payload.get, ("type", "reason", "feedback"))
        return ": ".join(filter(None, (recipient_of(inputs), *map(as_text, parts))))
    if tool == "Workflow":
        script = as_text(inputs.get("script")) or ""
        return ": ".join(text for _, text in re.findall(_WORKFLOW_HEADING, script[:2000])[:2])
    return ""


def readable_call(line: str, event: Event) -> str:
    """The line of an event's call, without naming the directory that the call is made in."""
    if event.cwd and event.cwd in line:
        here = rf"""(["']?){re.escape(event.cwd)}/?\1"""
        if event.tool in SHELL_TOOLS:
            line = re.sub(rf"^cd {here}(?: ?&&| ?;|(?= \w)) ?", "", line)
        elif event.tool in ("Grep", "Glob"):
            line = re.sub(rf" {here}$", "", line)
    return with_relative_paths(line, event.project)


def reply_input(tool: str | None) -> str | None:
    """The input that holds the model's words, if it replies through this tool."""
    if tool in REPLYING_TOOLS:
        return "message"
    is_of_channel = tool and tool.endswith("__reply") and tool.startswith("mcp__")
    return "text" if is_of_channel else None


def answers_in_json(tool: str) -> bool:
    """Whether a tool's result is an object of the client's, whose `message` says it all."""
    return tool in (MAIL_TOOL, "TaskStop", "KillShell", "TeamDelete", *REPLYING_TOOLS)


def called_name(call: Event) -> str | None:
    """The program that a call runs, the skill that it uses, or the type of its subagent."""
    if call.tool in SHELL_TOOLS:
        return program_of(as_text(as_object(call.input).get("command")) or "")
    key = _NAMING_INPUTS.get(call.tool or "")
    name = key and as_text(as_object(call.input).get(key))
    return one_line(name.removeprefix("/"), _LONGEST_NAME) if name else None


def call_status(result: Event) -> Status:
    """How a call went. It is `refused` or `interrupted` if a person stopped it."""
    if not result.is_error:
        return "ok"
    if result.subtype == INTERRUPTED:
        return "interrupted"
    return "refused" if result.subtype == REFUSED else "failed"


def exit_code_of(result: Event, record: Record) -> int | None:
    """The exit code of a shell command, if its result tells."""
    if result.tool not in SHELL_TOOLS:
        return None
    if not result.is_error:
        outcome = record.outcome if type(record.outcome) is Outcome else Outcome()
        # It still runs, or its status is one that the client takes for no failure, as grep's 1.
        return None if outcome.background_task_id or outcome.return_code_interpretation else 0
    found = _EXIT_CODE.match(result.text)
    return int(found[1]) if found else None


def duration_ms(called: str | None, answered: str | None) -> int | None:
    """How long a call took, from its timestamp and that of its result."""
    if not (called and answered):
        return None
    elapsed = datetime.fromisoformat(answered) - datetime.fromisoformat(called)
    return max(round(elapsed.total_seconds() * 1000), 0)


def language_of(tool: str, input_name: str) -> str:
    """The language that an input is written in, if it is known."""
    return _LANGUAGES.get((tool, input_name), "")


def edited_path(call: Event, record: Record) -> str | None:
    """The file that a call changes. The model may have named it from the record's directory."""
    inputs = inputs_of(call) if call.tool in EDITING_TOOLS else {}
    path = as_text(inputs.get("file_path") or inputs.get("notebook_path"))
    return path and joined_path(record.cwd or call.project or "", path)


def proposed_plan(call: Event) -> str | None:
    """The plan that a call puts to the person for approval."""
    return as_text(as_object(call.input).get("plan")) if call.tool == PLAN_TOOL else None


def is_plan_file(path: str, names: Collection[str | None]) -> bool:
    """Whether this is the file of one of these plans, or of a subagent's plan within one."""
    return path.endswith(".md") and plan_name(path).partition("-agent-")[0] in names


def plan_name(path: str) -> str:
    return base_name(path).removesuffix(".md")


def asked_questions(call: Event) -> str:
    """The questions that a call puts to the person, one to a line."""
    inputs = as_object(call.input) if call.tool == QUESTION_TOOL else {}
    questions = (as_text(each.get("question")) for each in as_objects(inputs.get("questions")))
    return "\n".join(filter(None, questions))


def sent_mail(call: Event) -> str | None:
    """The words that a call sends to another agent."""
    return _mail_text(as_object(call.input)) if call.tool == MAIL_TOOL else None


def _mail_text(inputs: Json) -> str | None:
    return as_text(inputs.get("message")) or as_text(inputs.get("content"))


def recipient_of(inputs: Json) -> str | None:
    """The agent to which a call sends mail."""
    return as_text(inputs.get("to") or inputs.get("recipient"))


def relative_path(path: str, project: str | None) -> str:
    """A path inside the project, named from there. Any other stays as it is."""
    if project and path.startswith((f"{project}/", f"{project}\\")):
        return path[len(project) + 1 :]
    return path


def requested_changes(call: Event) -> list[tuple[str, str]]:
    """The old and the new text of each change to a file that a call asks for."""
    if call.tool not in EDITING_TOOLS:
        return []
    inputs, changes = inputs_of(call), []
    for edit in as_objects(inputs.get("edits")) or [inputs]:
        new = edit.get("new_string") or edit.get("content") or edit.get("new_source")
        changes.append((as_text(edit.get("old_string")) or "", as_text(new) or ""))
    return changes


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


class SavedOutput(NamedTuple):
    """The file in which the client saved a long result: its project folder, session and name."""

    folder: str
    session_id: str
    name: str


def saved_output_of(result: str) -> SavedOutput | None:
    """The file that holds the whole of a result. Its path may be another machine's."""
    if result.startswith(_PREVIEW_OPENS):
        found = re.search(rf"{SAVED_OUTPUT_MARK}: (.+)", result[:5000])
    elif result.startswith(_MCP_PREVIEW_OPENS):
        found = re.search(rf"{SAVED_OUTPUT_MARK}:? (.+?\.(?:txt|json))\.?(?!\S)", result[:5000])
    else:
        return None
    if not found:
        return None
    parts = ["", "", "", *re.split(r"[/\\]", found[1].strip())]
    return SavedOutput(folder=parts[-4], session_id=parts[-3], name=parts[-1])


def _outcome(result_record: Record) -> Json:
    """The structured result that the client stores beside the text that the model gets."""
    return as_object(result_record.get("toolUseResult"))


def sole_outcome(result_record: Record) -> Json:
    """A record's structured result. It is ignored if the record answers several calls."""
    results = sum(block.is_result for block in result_record.blocks)
    return _outcome(result_record) if results == 1 else {}


def without_result_tags(result: str) -> str:
    """A result without the tags that the client puts around an error or a preview."""
    if result.startswith("<tool_use_error>"):
        return result.removeprefix("<tool_use_error>").rstrip().removesuffix("</tool_use_error>")
    if result.startswith(_PREVIEW_OPENS):
        return result.removeprefix(_PREVIEW_OPENS).rstrip().removesuffix(_PREVIEW_CLOSES)
    return result
