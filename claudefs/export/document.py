"""A session's active branch as a stream of parts."""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice

from claudefs.base import codec, human
from claudefs.base.codec import Json, as_object, as_objects, as_text
from claudefs.base.line_diff import count_changes, diff_of
from claudefs.base.root import Root, quietly
from claudefs.base.screen_text import safe
from claudefs.export import Detail
from claudefs.export.parts import (
    Aside,
    Call,
    Cleaner,
    Code,
    Compaction,
    Header,
    Part,
    Prompt,
    Reply,
    SubagentEnd,
    SubagentStart,
    Turn,
    abridged,
    images_in,
)
from claudefs.index.index import Index
from claudefs.model.events import SCHEDULED, Event, is_remark
from claudefs.redaction import Redactor
from claudefs.sessions.assets import read_saved_output
from claudefs.sessions.subagents import AgentThread, read_agent_threads
from claudefs.sessions.titles import INPUTS, Titles, first_inputs, whole_summaries
from claudefs.teams import payloads
from claudefs.transcript import hooks, tools
from claudefs.transcript.content import IMAGE
from claudefs.transcript.effects import ShellChange, effect_of, shell_changes
from claudefs.transcript.file import Transcript
from claudefs.transcript.filters import EventFilter
from claudefs.transcript.frames import readable_result, report_of
from claudefs.transcript.pairing import Step, steps_of
from claudefs.transcript.records import prompt_content, result_content, tokens_compacted
from claudefs.transcript.remarks import question_of
from claudefs.transcript.summary import FROM_INPUT, Summary
from claudefs.transcript.turns import is_input

_SAID = ("prompt", "reply", "command", "message", "interrupt", "compaction", "error")
# Read at every detail: calls name subagents, results reveal secrets, and a plan is system text.
_ALWAYS = (*_SAID, "tool_call", "tool_result", "notification", "system")
_WANTED = {
    "conversation": EventFilter(kinds=_ALWAYS),
    "tools": EventFilter(kinds=(*_ALWAYS, "command_output", "hook")),
    "full": EventFilter(),
}
_MOST_HELD = 10_000  # parts
_CONTEXT = 3
_OUTPUT_LINES = 30
_INPUT_LINES = 200
_LONGEST_SETTING = 100
_TODO_MARKS = {"completed": "x", "in_progress": ">"}


def document(
    root: Root,
    session: Transcript,
    *,
    detail: Detail = "tools",
    subagents: bool = True,
    redactor: Redactor | None = None,
) -> Iterable[Part]:
    """The header, and then the conversation with each subagent's in its place."""
    top = read_agent_threads(root, session, subagents)
    parts = _parts(root, top, detail, redactor)
    if not redactor:
        return parts
    # A value may appear before the text that reveals it as a secret, which takes a second pass.
    redactor.note_directory(session.project)
    count, learnt = redactor.count, redactor.learnt
    held = list(islice(parts, _MOST_HELD))
    is_whole = not deque(parts, maxlen=1)
    if is_whole and redactor.learnt == learnt:
        return held
    redactor.count = count
    return _parts(quietly(root), top, detail, redactor)


def _parts(
    root: Root, top: AgentThread, detail: Detail, redactor: Redactor | None
) -> Iterator[Part]:
    clean = Cleaner(redactor)
    yield _header(root, top, redactor)
    builders = [_PartBuilder(root, top, detail, clean).parts()]
    while builders:
        part = next(builders[-1], None)
        if part is None:
            builders.pop()
        elif isinstance(part, AgentThread):
            builders.append(_PartBuilder(root, part, detail, clean, nested=True).parts())
        else:
            yield part


class _PartBuilder:
    """Makes the parts of one thread. For a subagent it yields the thread, to be built next."""

    def __init__(
        self,
        root: Root,
        agent: AgentThread,
        detail: Detail,
        clean: Cleaner,
        *,
        nested: bool = False,
    ) -> None:
        self._root, self._agent, self._detail, self._clean = root, agent, detail, clean
        self._nested = nested
        self._full, self._shows_calls = detail == "full", detail != "conversation"
        self._spawn_summaries: dict[str | None, str] = {}
        self._subagent_names = {name for child in agent.children for name in child.names if name}
        self._is_answering = False
        self._day = ""

    def parts(self) -> Iterator[Part | AgentThread]:
        part: Part | None = None
        for step in self._steps_and_subagents():
            if isinstance(step, AgentThread):
                if self._full or not step.is_housekeeping():
                    yield from (SubagentStart(self._name(step)), step, SubagentEnd())
            elif step.event.kind == "compaction":
                # A boundary and the summary that follows it are one compaction.
                if not isinstance(part, Compaction) or step.event.subtype != "summary":
                    part = _compaction(step)
                    yield part
                if self._full and step.event.subtype == "summary":
                    yield Aside("folded", "Summary", self._clean.text(step.event.text))
                self._is_answering = False
            elif made := self._part(step):
                yield from self._turn(step.event)
                part = made
                yield part

    def _steps_and_subagents(self) -> Iterator[Step | AgentThread]:
        """The thread's steps, with each subagent after the call that started it."""
        nodes = self._agent.thread.nodes
        children = deque(sorted(self._agent.active_children(), key=lambda child: child.node))
        for step in steps_of(self._agent.active_records(_WANTED[self._detail])):
            while children and nodes and nodes[children[0].node].offset < step.record.offset:
                yield children.popleft()
            yield step
        yield from children

    def _turn(self, event: Event) -> Iterator[Turn]:
        """A heading, if this event is the model's first in answer to some input."""
        if is_input(event) or is_remark(event):
            self._is_answering = False
        elif event.kind in ("reply", "thinking", "tool_call") and not self._is_answering:
            self._is_answering = True
            if not self._nested:
                yield Turn(self._time(event))

    def _part(self, step: Step) -> Part | None:
        event, clean = step.event, self._clean
        if event.kind in ("tool_call", "tool_result"):
            if event.kind == "tool_call" and event.tool in tools.SPAWNING_TOOLS:
                summary = tools.call_summary(event.tool, clean.value(event.input))
                self._spawn_summaries[event.tool_use_id] = summary
            if self._shows_calls:
                return self._call(step)
            for hidden in filter(None, (event, step.result)):
                clean.left_out(hidden)
            return self._exchange(step)
        if event.kind == "notification" and not self._shows_calls:
            clean.left_out(event)
            return self._exchange(step)
        said = clean.of(event)
        if event.kind in ("prompt", "command"):
            images = images_in(prompt_content(step.record))
            text = "" if images and event.text == IMAGE else said.text(event.text).strip()
            question = clean.text(question_of(event) or "")
            who = "Scheduled prompt" if event.subtype == SCHEDULED else "User"
            return Prompt(text, self._time(event), event.kind == "command", images, question, who)
        if not event.text.strip():
            return None
        return Reply(clean.text(event.text)) if event.kind == "reply" else self._aside(event)

    def _exchange(self, step: Step) -> Aside | None:
        """Mail to another agent, or its report, unless that agent's own conversation is shown."""
        event, recipient = step.event, tools.recipient_of(as_object(step.event.input))
        if self._nested or {event.tool_use_id, event.from_, recipient} & self._subagent_names:
            return None
        if not step.has_failed and (mail := tools.sent_mail(event)):
            label = f"Message to {self._clean.label(recipient or 'another agent')}"
            return Aside("mail", label, self._clean.text(mail))
        report = report_of(step.result or event)
        return Aside("mail", "Report", self._clean.text(report)) if report else None

    def _call(self, step: Step) -> Call:
        """The part for a call. At `full` detail nothing is cut, and saved output is read in."""
        event, result, clean, full = step.event, step.result, self._clean, self._full
        of_content = clean.of(event)
        tool, given = event.tool or "tool", _inputs(event)
        inputs = clean.value({k: v for k, v in given.items() if k not in _drawn_inputs(tool)})
        summary, outcome = safe(tools.call_summary(tool, inputs)), ""
        settings, blocks = _other_inputs(tool, inputs, summary, clean)
        if tool in tools.EDITING_TOOLS and (lines := _diff(step, of_content)):
            blocks.append(Code("\n".join(lines), "diff"))
            outcome = "+{} −{}".format(*count_changes(lines))
        elif tool == tools.TODO_TOOL and (todos := _checklist(given)):
            blocks.append(Code(clean.text(todos)))
        blocks += (_shell_diff(each, event, clean) for each in shell_changes(step.result_record))
        blocks = [abridged(block, None if full else _INPUT_LINES) for block in blocks]

        images = images_in(result_content(step.result_record, event.tool_use_id))
        text = result.text if result and not (images and result.text == IMAGE) else ""
        status = tools.call_status(result) if result else "no result"
        if full and (saved := tools.saved_output_of(text)):
            text = read_saved_output(self._root, self._agent.file, saved) or text
        # What a person said in stopping a call follows as a prompt.
        is_quiet = tool in tools.QUIET_TOOLS if status == "ok" else status != "failed"
        if text.strip() and (full or not is_quiet):
            shown = tools.without_result_tags(text) if full else readable_result(text, event.tool)
            output = Code(of_content.text(shown), label="output")
            blocks.append(abridged(output, None if full else _OUTPUT_LINES))
        elif result:
            clean.left_out(result)
        if status != "ok":
            outcome = status
        elif tool in tools.EDITING_TOOLS and not effect_of(step):
            outcome = "not applied"
        elif tool == tools.READ_TOOL and text:
            outcome = human.counted(text.rstrip().count("\n") + 1, "line")
        failed = status not in ("ok", "no result")
        return Call(clean.label(tool), summary, outcome, failed, settings, blocks, images)

    def _aside(self, event: Event) -> Aside | None:
        clean = self._clean
        match event.kind, event.subtype:
            case "thinking", _:
                return Aside("folded", "Thinking", clean.text(event.text))
            case "interrupt", _:
                return Aside("note", "Interrupted", "")
            case "system", "plan":
                return Aside("mail", "Approved plan", clean.text(event.text))
            case "system", "result":
                return Aside("mail", "Result", clean.text(event.text))
            case "system", "document" | "search_result":
                return Aside("folded", "Document", self._code(event))
            case "hook", hooks.UPDATED_INPUT:
                return Aside("note", "A hook changed the call", self._code(event))
            case "system" | "hook", _ if not self._full:
                return None
            case "message", "instructions":
                return Aside("mail", "Brief", clean.text(event.text))
            case "message", _:
                label = f"Message from {clean.label(event.from_)}" if event.from_ else "Message"
                return Aside("mail", label, clean.text(payloads.readable(event.text)))
        code = self._code(event)
        label = event.kind.removeprefix("command_").capitalize()
        if event.is_error:
            return Aside("error", label, code)
        return Aside("note" if event.kind == "command_output" else "folded", label, code)

    def _code(self, event: Event) -> Code:
        return abridged(Code(self._clean.text(event.text)), None if self._full else _OUTPUT_LINES)

    def _name(self, child: AgentThread) -> str:
        """What to call a subagent."""
        if child.spawn and (said := self._spawn_summaries.get(child.spawn.call_id)):
            return self._clean.label(said)
        sidecar = child.file.sidecar()
        return self._clean.label(sidecar.name or sidecar.description or child.file.subagent or "")

    def _time(self, event: Event) -> str:
        """An event's local time, with the date wherever that has changed."""
        if not event.timestamp:
            return ""
        moment, last_day = human.local(event.timestamp), self._day
        self._day, _, clock = moment.partition(" ")
        return clock if self._day == last_day else moment


def _compaction(step: Step) -> Compaction:
    tokens = tokens_compacted(step.record)
    size = f" at {human.number(tokens)} tokens" if tokens else ""
    return Compaction(f"Context compacted{size}")


def _header(root: Root, agent: AgentThread, redactor: Redactor | None) -> Header:
    """The document's title, and the facts under it."""
    file, clean = agent.file, Cleaner(redactor)
    with Index(quietly(root)) as index:
        summaries = whole_summaries(index, [file])
        titles = Titles(index).of(summaries)
    summary = summaries.get(file) or Summary()
    source, title = titles.get(file) or summary.title(file.session_id)
    if source in FROM_INPUT:  # which may have been rewound
        title = first_inputs(agent.active_records(INPUTS), clean.text).title(file.session_id).text
    facts = {
        "Project": file.project,
        "Branch": summary.branch,
        "Started": summary.created and human.local(summary.created, "%Y-%m-%d %H:%M %Z"),
        "Session": file.session_id,
        "Subagent": file.subagent,
    }
    return Header(clean.label(title), {k: clean.label(v) for k, v in facts.items() if v})


def _diff(step: Step, clean: Cleaner) -> list[str]:
    """The patch that an edit applied, which has line numbers; or else the change it asked for."""
    diff = _hunk_lines(tools.applied_hunks(tools.sole_outcome(step.result_record)), clean)
    changes = tools.requested_changes(step.event)
    return diff or diff_of(((clean.text(old), clean.text(new)) for old, new in changes), _CONTEXT)


def _hunk_lines(hunks: list[tools.Hunk], clean: Cleaner) -> list[str]:
    diff = []
    for hunk in hunks:
        lines = [line.removesuffix("\r") for line in hunk.lines if line[0] in " +-"]
        diff += [hunk.heading, *clean.hunk(lines)]
    return diff


def _shell_diff(change: ShellChange, call: Event, clean: Cleaner) -> Code:
    action = "created" if change.creates else "deleted" if change.deletes else "changed"
    label = clean.label(f"{action} {tools.relative_path(change.path, call.project)}")
    lines = _hunk_lines(change.hunks or [], clean.of_file(change.path))
    return Code("\n".join(lines) or "(no lines recorded)", "diff" if lines else "", label)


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
        for todo in as_objects(inputs.get("todos"))
    )


def _drawn_inputs(tool: str) -> tuple[str, ...]:
    """The inputs that are shown as a diff, a checklist or a reply, and so not listed."""
    if replying := tools.reply_input(tool):
        return (replying,)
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
