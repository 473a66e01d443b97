"""A document as Markdown. Stored text never becomes HTML, nor affects the text that follows it.

No Markdown parser is used. Code is rewritten so that every parser must read it as code, and
anything ambiguous is escaped.
"""

import re
from collections.abc import Iterable, Iterator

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

_BACKTICKS = re.compile("`+")
_OPENING_FENCE = re.compile(r"(?m)^([ \t]*+)(`{3,}+(?=[^`\n]*+$)|~{3,}+)[ \t]*+([\w+#.-]*+).*+\n?")
_TABLE_RULE = re.compile(r"(?m)^[ \t>|:]*+-[ \t|:-]*+$")
_HEADING = re.compile(r"(?m)^(#{1,6})(?=[ \t])")
_INLINE = re.compile(
    r"""
    (?P<kept>  # what is already escaped, or a plain link to the web or to a path
        \\[!-;=-~]
      | \]\( (?:https?://|mailto:|(?![^/)\s:&]{0,2000}+[:&])) [^\s()<>`\\|]{0,2000}+ \)
    )
    | (?P<span> (?P<ticks>`++) [^\n]{1,2000}? (?<!`)(?P=ticks)(?!`) )
    | \\?<(?!\s) | `++ | ~{3,}+ | !(?=\[) | \][(:]
    """,
    re.VERBOSE,
)
_PUNCTUATION = re.compile(r"[\\`*\[\]#|]|~(?!/)|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])")
_DEEPEST_QUOTE = 8


def fenced(text: str, language: str = "") -> str:
    fence = "`" * max(_longest_run(text) + 1, 3)
    return f"{fence}{language}\n{text}\n{fence}"


def code_span(line: str) -> str:
    ticks = "`" * (_longest_run(line) + 1)
    return f"{ticks} {line} {ticks}" if "`" in line else f"`{line}`"


def literal(line: str) -> str:
    return _PUNCTUATION.sub(r"\\\g<0>", line).replace("<", "&lt;")


def quoted(text: str, depth: int = 1) -> str:
    mark = "> " * depth
    return mark + text.replace("\n", f"\n{mark}") if depth else text


def contained(markdown: str) -> str:
    """Stored Markdown made safe to embed: fences closed, HTML as text, and images as links."""
    return "".join(_pieces(markdown)).strip("\n")


def _pieces(markdown: str) -> Iterator[str]:
    position = 0
    while opening := _OPENING_FENCE.search(markdown, position):
        indent, fence, language = opening.groups()
        closer = re.compile(rf"(?m)^[ \t]{{0,{len(indent) + 3}}}{fence}{fence[0]}*+[ \t]*+$")
        closing = closer.search(markdown, opening.end())
        end, after = closing.span() if closing else (len(markdown), len(markdown))
        lines = markdown[opening.end() : end].removesuffix("\n").split("\n")
        block = fenced("\n".join(line.removeprefix(indent) for line in lines), language)
        yield _prose(markdown[position : opening.start()])
        # Set apart and evenly indented, it is code both within a list and outside one.
        margin = "\n" + indent.expandtabs(4)
        yield margin + block.replace("\n", margin) if indent else block
        position = after
    yield _prose(markdown[position:])


def _prose(text: str) -> str:
    # The document's own headings take the first three levels.
    text = _HEADING.sub(lambda match: "#" * min(len(match[1]) + 3, 6), text)
    return "\n\n".join(map(_paragraph, text.split("\n\n")))


def _paragraph(text: str) -> str:
    is_table = "|" in text and _TABLE_RULE.search(text)

    def escape(match: re.Match[str]) -> str:
        found = match[0]
        if match["span"] and is_table:  # a bar would end the cell, and the span with it
            return re.sub(r"\\*\|", r"\\|", found)
        if match["kept"] or match["span"]:
            return found
        if found.endswith("<"):
            return "&lt;"
        return f"]\\{found[1]}" if found[0] == "]" else "".join(f"\\{mark}" for mark in found)

    return _INLINE.sub(escape, text)


def _longest_run(text: str) -> int:
    return max(map(len, _BACKTICKS.findall(text))) if "`" in text else 0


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
        case Prompt(text, time, is_command, images, question, speaker):
            yield _heading(f"## {speaker}", time)
            yield question and f"*Asked:* {literal(question)}"
            yield fenced(text) if is_command else text and quoted(contained(text))
            yield from map(_image, images)
        case Turn(time):
            yield _heading("### Claude", time)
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
