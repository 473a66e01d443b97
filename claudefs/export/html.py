"""The parts of a document, as one page that needs no script and no other file."""

import base64
import hashlib
from collections.abc import Iterable, Iterator
from html import escape
from importlib.resources import files

from claudefs.export.html_text import code_block, prose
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
from claudefs.text import one_line

_LONGEST_ENTRY = 100
_OPENING = """\
<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; \
style-src 'sha256-{digest}'; base-uri 'none'; form-action 'none'">
<meta http-equiv="x-dns-prefetch-control" content="off">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="generator" content="claudefs">
<title>{title}</title>
<style>{style}</style>
</head>
<body>
<header>
<label class="theme" title="Light or dark">\
<input type="checkbox" aria-label="Use the other theme">◐</label>
<h1>{title}</h1>
<dl>{facts}</dl>
</header>
<main>"""


def write(parts: Iterable[Part]) -> Iterator[str]:
    """The text of a page, piece by piece.

    The list of prompts comes last, when it is known, and the style sheet moves it to the top.
    """
    entries: list[str] = []
    for part in parts:
        if isinstance(part, Prompt):
            anchor = f"prompt-{len(entries) + 1}"
            caption = escape(one_line(part.text, _LONGEST_ENTRY) or "(image)")
            entries.append(f'<li><a href="#{anchor}"><span>{caption}</span></a></li>\n')
            yield _prompt(part, anchor)
        else:
            yield _element(part) + "\n"
    yield "</main>\n"
    if entries:
        yield f'<nav aria-label="Prompts"><h2>Prompts</h2><ol>\n{"".join(entries)}</ol></nav>\n'
    yield "</body>\n</html>\n"


def _element(
    part: Header | Turn | Reply | Call | Aside | Compaction | SubagentStart | SubagentEnd,
) -> str:
    match part:
        case Header():
            return _opening(part)
        case Turn(speaker, time):
            return f'<h2 class="speaker">{speaker} <span>{time}</span></h2>'
        case Reply(text):
            return f'<div class="prose">{prose(text)}</div>'
        case Call():
            return _call(part)
        case Aside():
            return _aside(part)
        case Compaction(caption):
            return f'<p class="compaction">{caption}</p>'
        case SubagentStart(name):
            return f'<details class="subagent"><summary>{_row("Subagent", name)}</summary><div>'
        case SubagentEnd():
            return "</div></details>"


def _opening(header: Header) -> str:
    style = files("claudefs.export").joinpath("page.css").read_text(encoding="utf-8")
    digest = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
    title = escape(header.title)
    return _OPENING.format(digest=digest, style=style, title=title, facts=_terms(header.facts))


def _prompt(prompt: Prompt, anchor: str) -> str:
    heading = f'<h2 class="speaker">User <a href="#{anchor}">{prompt.time}</a></h2>'
    text = code_block(prompt.text) if prompt.is_command else prose(prompt.text)
    if prompt.question:
        text = f"<p><em>Asked:</em> {escape(prompt.question)}</p>{text}"
    body = f'<div class="prose">{text}</div>{"".join(map(_image, prompt.images))}'
    return f'<section class="prompt" id="{anchor}">{heading}{body}</section>\n'


def _call(call: Call) -> str:
    row = _row(call.tool, call.summary, call.outcome)
    settings = f"<dl>{_terms(call.settings)}</dl>" if call.settings else ""
    body = "".join([settings, *map(_code, call.blocks), *map(_image, call.images)])
    classes = "call failed" if call.failed else "call"
    if not body:
        return f'<div class="{classes}"><p>{row}</p></div>'
    return f'<details class="{classes}"><summary>{row}</summary><div>{body}</div></details>'


def _aside(aside: Aside) -> str:
    kind, label, body = aside
    shown = _code(body) if isinstance(body, Code) else f'<div class="prose">{prose(body)}</div>'
    if kind != "folded":
        return f'<aside class="{kind}"><h3>{escape(label)}</h3>{shown}</aside>'
    opening = one_line(body.text if isinstance(body, Code) else body, _LONGEST_ENTRY)
    summary = f"<summary>{_row(label, opening)}</summary>"
    return f'<details class="folded">{summary}<div>{shown}</div></details>'


def _row(name: str, summary: str, outcome: str = "") -> str:
    return f"<b>{escape(name)}</b> <span>{escape(summary)}</span> <small>{outcome}</small>"


def _terms(terms: dict[str, str]) -> str:
    return "".join(f"<div><dt>{escape(k)}</dt><dd>{escape(v)}</dd></div>" for k, v in terms.items())


def _code(code: Code) -> str:
    return _remark(code.label) + code_block(code.text, code.language) + _remark(code.omitted, "… ")


def _image(image: Image) -> str:
    if image.address is None:
        return _remark(image.caption)
    return f'<img src="{image.address}" alt="{image.caption}">'


def _remark(text: str, lead: str = "") -> str:
    return f'<p class="remark">{lead}{escape(text)}</p>' if text else ""
