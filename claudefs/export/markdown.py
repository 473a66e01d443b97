"""The parts of a document, as Markdown."""

from collections.abc import Iterable, Iterator

from claudefs.export.markdown_text import code_span, contained, fenced, literal, quoted
from claudefs.export.parts import (
    Aside,
    Call,
    Code,
    Compaction,
    Header,
    Image,
    Part,
    Prompt,
    Reply,
    SubagentEnd,
    SubagentStart,
    Turn,
)

_DEEPEST_QUOTE = 8


def write(parts: Iterable[Part]) -> Iterator[str]:
    """The text of a document, piece by piece. A subagent's parts stand in a block quote."""
    depth, gap = 0, ""
    for part in parts:
        if isinstance(part, SubagentStart):
            depth += 1
        elif isinstance(part, SubagentEnd):
            depth -= 1
        shown = min(depth, _DEEPEST_QUOTE)
        if text := "\n\n".join(filter(None, _blocks(part))):
            yield f"{gap}{quoted(text, shown)}\n"
        gap = quoted("", shown).rstrip() + "\n"


def _blocks(part: Part) -> Iterator[str]:
    match part:
        case Call():
            yield from _call(part)
        case Reply(text):
            yield contained(text)
        case Header(title, facts):
            yield f"# {literal(title)}"
            yield "\n".join(f"- **{name}:** {literal(value)}" for name, value in facts.items())
        case Prompt(text, time, is_command, images, question):
            yield _heading("## User", time)
            yield question and f"*Asked:* {literal(question)}"
            yield fenced(text) if is_command else text and quoted(contained(text))
            yield from map(_image, images)
        case Turn(speaker, time):
            yield _heading(f"### {speaker}", time)
        case Aside(_, label, body):
            yield f"**{literal(label)}**"
            yield _code(body) if isinstance(body, Code) else body and quoted(contained(body))
        case Compaction(caption):
            yield from ("---", f"*{caption}*", "---")
        case SubagentStart(name):
            yield f"**Subagent:** {literal(name)}"


def _heading(who: str, time: str) -> str:
    return f"{who} · {time}" if time else who


def _call(call: Call) -> Iterator[str]:
    words = (call.summary and code_span(call.summary), call.outcome and f"({call.outcome})")
    yield " ".join(filter(None, (f"▸ **{literal(call.tool)}**", *words)))
    yield "\n".join(f"- *{literal(k)}:* {code_span(v)}" for k, v in call.settings.items())
    yield from map(_code, call.blocks)
    yield from map(_image, call.images)


def _code(code: Code) -> str:
    label = f"*{literal(code.label)}:*\n" if code.label else ""
    omitted = f"\n*… {code.omitted}*" if code.omitted else ""
    return label + fenced(code.text, code.language) + omitted


def _image(image: Image) -> str:
    return f"*({image.caption})*"
