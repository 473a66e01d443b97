"""Taking off what the client puts around words for the model: frames, ids, advice and escapes."""

import re
from contextlib import suppress

from claudefs.base import codec
from claudefs.base.codec import as_object, as_text
from claudefs.model.events import REPORT, Event
from claudefs.transcript import tools

# What the escapes look like in a line of JSON, by the character that each stands for.
ESCAPES = {"<": (b"&lt;", rb"<\\"), ">": (b"&gt;",), "&": (b"&amp;",)}

_ENTITIES = {"&lt;": "<", "&gt;": ">", "&quot;": '"', "&apos;": "'", "&amp;": "&"}
# A banner's first line, with the advice that follows it.
_BANNER = r"\[(?:SYSTEM NOTIFICATION|SCHEDULED TASK) - [A-Z ]+\]\n(?:(?:.+\n)+\n)?"
# The desktop app's tag around a scheduled prompt, with its line of advice.
_SCHEDULED = r"<scheduled-task name=[^\n>]*>\s*(?:This is an automated run of a .*\s*)?"
# A line that says who sent what follows.
_PREAMBLE = (
    r"(?:Another Claude session sent a message(?: while you were working)?"
    r"|(?:The coordinator|A peer session|The user) sent a (?:new )?message while you were working"
    r"|Your background observer \(.{1,200}?|A message arrived from .{1,200}?(?=:\n<channel )):\s*"
)
_ADVICE = (
    r"\n\n(?:This (?:came|is) from another Claude session|Address this before completing"
    r"|IMPORTANT: (?:After completing your current task|This is NOT from your user)"
    r"|This is how Claude Code surfaces)"
)
_HAND_BACK = r"(?m)^\[Subagent hand-back\] .*(?:\n|$)"
_NEUTRALISED = r"\s*\[harness: subagent output matched .*\]\n\n"
_AFTER_REPORT = r"\n?agentId: [\w@-]+ \([^\n]*\)|\n?<usage>[^<]*</usage>"
_LAUNCHED = r"(?:Async agent launched|Spawned) successfully\."
# By tool, the opening that tells what happened, where the rest of the result is advice.
_TOLD: dict[str | None, str] = {
    **dict.fromkeys((None, *tools.SPAWNING_TOOLS), _LAUNCHED),
    **dict.fromkeys(tools.SHELL_TOOLS, r"Command (?:running in|was moved to the) background.*?\."),
    "EnterPlanMode": r"Entered plan mode\.",
    tools.PLAN_TOOL: r"User has approved your plan\.",
    "Monitor": r"Monitor started .*?\.",
    "Workflow": r"Workflow launched in background\.",
    "ScheduleWakeup": r"(?:Next wakeup scheduled|Loop stopped) .*?\.",
    "TaskUpdate": r"Updated task #.*(?=\n\nTask completed\.)",
    "WebSearch": r"(?s).*(?=\n\nREMINDER: You MUST)",
    tools.MAIL_TOOL: r"Message (?:sent|queued) .*?\.(?= (?:If|Sending) )",
}
_REMINDER, _REMINDER_END = "<system-reminder>", "</system-reminder>"


def is_framed(text: str) -> bool:
    return re.match(f"{_BANNER}|{_PREAMBLE}", text) is not None


def unframed(text: str) -> str:
    """Input without what the client says before and after it."""
    if opening := re.match(_SCHEDULED, text):
        return text[opening.end() :].rstrip().removesuffix("</scheduled-task>").rstrip() or text
    if banner := re.match(_BANNER, text):
        text = text[banner.end() :]
    if preamble := re.match(_PREAMBLE, text):
        advice = [found.start() for found in re.finditer(_ADVICE, text)]
        text = text[preamble.end() : advice[-1] if advice else None]
    return text


def unescaped(text: str) -> str:
    """The text of an element or an attribute. Old clients do not escape it, and a tag shows so."""
    if "&" not in text or "<" in text or ">" in text:
        return text
    return re.sub("|".join(_ENTITIES), lambda found: _ENTITIES[found[0]], text)


def as_reported(text: str) -> str:
    """A subagent's report as it was written. Any other text stays as it is."""
    if "[Subagent hand-back]" in text and (frame := re.search(_HAND_BACK, text)):
        text = text[: frame.start()] + re.sub(r"(?m)^  ", "", text[frame.end() :])
    if note := re.match(_NEUTRALISED, text):
        text = text[note.end() :].replace("<\\", "<")
    return text


def report_of(event: Event) -> str | None:
    """What a subagent handed back, if this is the result or the notification that has it."""
    if event.kind == "notification":
        return event.text if event.subtype == REPORT else None
    is_result = event.kind == "tool_result" and event.tool in tools.SPAWNING_TOOLS
    if not is_result or event.is_error or re.match(_LAUNCHED, event.text):
        return None
    return readable_result(event.text, event.tool)


def readable_result(text: str, tool: str | None) -> str:
    """A tool's result for a person to read."""
    text = _without_reminders(tools.without_result_tags(text))
    if text.startswith("{") and tool and tools.answers_in_json(tool):
        with suppress(ValueError):
            text = as_text(as_object(codec.loads_text(text)).get("message")) or text
    if tool in _TOLD and (told := re.match(_TOLD[tool], text)):
        return told[0].rstrip()
    if tool is None or tool in tools.SPAWNING_TOOLS:
        if (start := text.rfind("agentId: ")) >= 0:
            start = max(start - 1, 0)
            text = text[:start] + re.sub(_AFTER_REPORT, "", text[start:])
        return as_reported(text).rstrip()
    if text.startswith("<retrieval_status>"):
        head, _, output = text.partition("<output>")
        ends = re.findall(r"<(?:status|error)>([^<]*)<", head)
        output = as_reported(output.rpartition("</output>")[0].strip("\n"))
        return "\n".join(filter(None, [*(each for each in ends if each != "completed"), output]))
    return text


def readable_summary(text: str) -> str:
    """A compaction's summary, without the preamble and the model's notes that come before it."""
    return text.partition("\nSummary:\n")[2] or re.sub(r"^This session is being .*\n+", "", text)


def _without_reminders(text: str) -> str:
    """A result without the reminders at its two ends. If it has nothing else, they are its text."""
    rest = text.rstrip()
    while rest.endswith(_REMINDER_END) and (start := rest.rfind(f"\n{_REMINDER}")) >= 0:
        rest = rest[:start].rstrip()
    if rest.startswith(_REMINDER) and _REMINDER_END in rest:
        reminder, _, rest = rest.removeprefix(_REMINDER).partition(_REMINDER_END)
        return rest.lstrip("\n") or reminder.strip()
    return rest
