"""A tool call and its result, as one part of a document."""

from collections.abc import Callable

from claudefs.base import codec
from claudefs.base.codec import Json, as_text
from claudefs.base.human import counted
from claudefs.base.line_diff import count_changes, diff_of
from claudefs.base.screen_text import safe
from claudefs.export.parts import Call, Cleaner, Code, abridged, result_images
from claudefs.model.events import Event
from claudefs.transcript import tools
from claudefs.transcript.content import IMAGE
from claudefs.transcript.pairing import Step
from claudefs.transcript.tools import call_summary

_CONTEXT = 3
OUTPUT_LINES = 30
_INPUT_LINES = 200
_LONGEST_SETTING = 100
_TODO_MARKS = {"completed": "x", "in_progress": ">"}


def _diff(step: Step, clean: Cleaner) -> list[str]:
    """The patch that an edit applied, which has line numbers; or else the change it asked for."""
    diff = []
    for hunk in tools.applied_hunks(tools.sole_outcome(step.result_record)):
        lines = [line.removesuffix("\r") for line in hunk.lines if line[0] in " +-"]
        diff += [hunk.heading, *clean.hunk(lines)]
    changes = tools.requested_changes(step.event)
    return diff or diff_of(((clean.text(old), clean.text(new)) for old, new in changes), _CONTEXT)


def call_of(
    step: Step,
    clean: Cleaner,
    *,
    full: bool,
    read_saved_output: Callable[[tools.SavedOutput], str | None],
) -> Call:
    """The part for a call. At `full` detail nothing is cut, and saved output is read in."""
    event, result = step.event, step.result
    of_content = clean.of(event)
    tool, given = event.tool or "tool", _inputs(event)
    inputs = clean.value({k: v for k, v in given.items() if k not in _drawn_inputs(tool)})
    summary, outcome = safe(call_summary(tool, inputs)), ""
    settings, blocks = _other_inputs(tool, inputs, summary, clean)
    if tool in tools.EDITING_TOOLS and (lines := _diff(step, of_content)):
        blocks.append(Code("\n".join(lines), "diff"))
        outcome = "+{} −{}".format(*count_changes(lines))
    elif tool == tools.TODO_TOOL and (todos := _checklist(given)):
        blocks.append(Code(clean.text(todos)))
    blocks = [abridged(block, None if full else _INPUT_LINES) for block in blocks]

    images = result_images(step.result_record, event.tool_use_id)
    text = result.text if result and not (images and result.text == IMAGE) else ""
    status = tools.call_status(result) if result else "no result"
    if full and (saved := tools.saved_output_of(text)):
        text = read_saved_output(saved) or text
    # What a person said in stopping a call follows as a prompt.
    is_quiet = tool in tools.QUIET_TOOLS if status == "ok" else status != "failed"
    if text.strip() and (full or not is_quiet):
        output = Code(of_content.text(tools.without_preview_tags(text)), label="output")
        blocks.append(abridged(output, None if full else OUTPUT_LINES))
    elif result:
        clean.left_out(result)
    if status != "ok":
        outcome = status
    elif tool == tools.READ_TOOL and text:
        outcome = counted(text.rstrip().count("\n") + 1, "line")
    failed = status not in ("ok", "no result")
    return Call(clean.label(tool), summary, outcome, failed, settings, blocks, images)


def _inputs(call: Event) -> Json:
    """A call's inputs as an object, with a file inside the project named from there."""
    if type(call.input) is not dict:
        return {} if call.input is None else {"input": call.input}
    if type(path := call.input.get("file_path")) is str:
        return call.input | {"file_path": tools.relative_path(path, call.project)}
    return call.input


def _checklist(inputs: Json) -> str:
    return "\n".join(
        f"[{_TODO_MARKS.get(str(todo.get('status')), ' ')}] {as_text(todo.get('content')) or ''}"
        for todo in tools.listed_todos(inputs) or ()
    )


def _drawn_inputs(tool: str) -> tuple[str, ...]:
    """The inputs that a diff or a checklist stands for."""
    return ("todos",) if tool == tools.TODO_TOOL else tools.EDITING_TOOLS.get(tool, ())


def _other_inputs(
    tool: str, inputs: Json, summary: str, clean: Cleaner
) -> tuple[dict[str, str], list[Code]]:
    """The inputs that the summary leaves out: short ones as settings, and long ones as blocks."""
    settings, blocks = {}, []
    for name, value in inputs.items():
        is_text = type(value) is str
        text = safe(value if is_text else codec.dumps(value, indent=True).decode())
        if not text.strip() or text == summary:
            continue
        if len(text) <= _LONGEST_SETTING and "\n" not in text:
            settings[clean.label(name)] = text
        else:
            language = tools.language_of(tool, name) if is_text else "json"
            blocks.append(Code(text, language, clean.label(name)))
    return settings, blocks
