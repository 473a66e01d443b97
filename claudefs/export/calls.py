"""A tool call and its result, as one part of a document."""

from collections.abc import Callable

from claudefs.base import codec
from claudefs.base.codec import Json, as_object, as_text
from claudefs.base.human import counted
from claudefs.base.line_diff import compared, tally
from claudefs.base.screen_text import safe
from claudefs.export.parts import Call, Cleaner, Code, abridged, result_images
from claudefs.transcript import tools
from claudefs.transcript.content import IMAGE
from claudefs.transcript.pairing import Step
from claudefs.transcript.records import Record
from claudefs.transcript.remarks import how_stopped, is_refusal
from claudefs.transcript.tools import call_summary

_CONTEXT = 3
OUTPUT_LINES = 30
_INPUT_LINES = 200
_LONGEST_SETTING = 100
_TODO_MARKS = {"completed": "x", "in_progress": ">"}


def diff_lines(inputs: Json, result: Record, clean: Cleaner) -> list[str]:
    """The patch that was applied, which has line numbers; else the change that was asked for."""
    if hunks := tools.applied_hunks(tools.sole_outcome(result)):
        return [line for hunk in hunks for line in (hunk.heading, *_cleaned(hunk.lines, clean))]
    changes = tools.requested_changes(inputs)
    return compared(((clean.text(old), clean.text(new)) for old, new in changes), _CONTEXT)


def _cleaned(lines: list[str], clean: Cleaner) -> list[str]:
    return clean.hunk([line.removesuffix("\r") for line in lines if line[0] in " +-"])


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
    tool, given = event.tool or "tool", _inputs(step)
    inputs = clean.value({k: v for k, v in given.items() if k not in _drawn_inputs(tool)})
    summary, outcome = safe(call_summary(tool, inputs)), ""
    settings, blocks = _other_inputs(tool, inputs, summary, clean)
    is_edit = tool in tools.EDITING_TOOLS
    if is_edit and (lines := diff_lines(given, step.result_record, of_content)):
        blocks.append(Code("\n".join(lines), "diff"))
        outcome = " ".join(tally(lines))
    elif tool == tools.TODO_TOOL and (todos := _checklist(given)):
        blocks.append(Code(clean.text(todos)))
    blocks = [abridged(block, None if full else _INPUT_LINES) for block in blocks]

    images = result_images(step.result_record, event.tool_use_id)
    text = result.text if result and not (images and result.text == IMAGE) else ""
    failed = bool(result and result.is_error)
    if full and (saved := tools.saved_output_of(text)):
        text = read_saved_output(saved) or text
    was_refused = bool(result and is_refusal(result))  # what the person said follows as a prompt
    is_quiet = was_refused or (tool in tools.QUIET_TOOLS and not failed)
    if text.strip() and (full or not is_quiet):
        output = Code(of_content.text(tools.without_preview_tags(text)), label="output")
        blocks.append(abridged(output, None if full else OUTPUT_LINES))
    elif result:
        clean.left_out(result)
    if result and was_refused:
        outcome = how_stopped(result)
    elif failed or not result:
        outcome = "failed" if failed else "no result"
    elif tool == tools.READ_TOOL and text:
        outcome = counted(text.rstrip().count("\n") + 1, "line")
    return Call(clean.label(tool), summary, outcome, failed, settings, blocks, images)


def _inputs(step: Step) -> Json:
    given = step.event.input
    inputs = as_object(given) if type(given) is dict or given is None else {"input": given}
    return tools.with_relative_path(inputs, step.event.project)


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
