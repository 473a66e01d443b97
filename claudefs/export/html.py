"""A document as one page that needs no script and no other file.

Nothing in stored text becomes markup, a script or a request.
"""

import base64
import hashlib
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from html import escape
from importlib.resources import files

from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.token import Token
from pygments import highlight
from pygments.formatters.html import HtmlFormatter
from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name
from pygments.util import ClassNotFound

from claudefs.base.text import one_line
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

# Past these lengths text is shown plain, since parsers and lexers can take more than linear time.
_LONGEST_RENDERED = 200_000
_LONGEST_HIGHLIGHTED = 20_000
_WEB_ADDRESS = re.compile(r"(?i)https?://|mailto:")
_DIFF_CLASSES = {"+": "added", "-": "removed", "@": "hunk"}
_FORMATTER = HtmlFormatter(nowrap=True)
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


def prose(markdown: str) -> str:
    if len(markdown) > _LONGEST_RENDERED:
        return code_block(markdown)
    return str(_MARKDOWN.render(markdown))


def code_block(text: str, language: str = "") -> str:
    if language == "diff":
        lines = "".join(map(_diff_line, text.split("\n")))
        return f'<pre class="diff"><code>{lines}</code></pre>'
    lexer = _lexer(language) if language and len(text) <= _LONGEST_HIGHLIGHTED else None
    marked_up = highlight(text, lexer, _FORMATTER) if lexer else escape(text)
    return f"<pre><code>{marked_up}</code></pre>"


def _diff_line(line: str) -> str:
    return f'<span class="{_DIFF_CLASSES.get(line[:1], "same")}">{escape(line)}\n</span>'


@lru_cache(maxsize=256)
def _lexer(language: str) -> Lexer | None:
    try:
        return get_lexer_by_name(language, stripnl=False)
    except ClassNotFound:
        return None


class _Renderer(RendererHTML):
    """Renders Markdown for our page. Each method is named after the token that it renders."""

    def fence(self, tokens: Sequence[Token], idx: int, *_: object) -> str:
        language = "".join(tokens[idx].info.lower().split()[:1])
        return code_block(tokens[idx].content.removesuffix("\n"), language)

    def link_open(self, tokens: Sequence[Token], idx: int, *_: object) -> str:
        return _anchor(str(tokens[idx].attrs["href"]))

    def image(self, tokens: Sequence[Token], idx: int, *_: object) -> str:
        address = str(tokens[idx].attrs["src"])
        return f"{_anchor(address)}[image: {escape(tokens[idx].content or address)}]</a>"

    def th_open(self, tokens: Sequence[Token], idx: int, *_: object) -> str:
        """The page's policy forbids style attributes, so alignment is a class."""
        side = str(tokens[idx].attrs.get("style", "left")).removeprefix("text-align:")
        return f'<{tokens[idx].tag} class="{side}">'

    td_open = th_open


def _anchor(address: str) -> str:
    """The tag that opens a link. Only a web address is followed; a path means nothing elsewhere."""
    if _WEB_ADDRESS.match(address):
        return f'<a href="{escape(address)}" rel="noopener noreferrer">'
    return f'<a title="{escape(address)}">'


_MARKDOWN = MarkdownIt("js-default", {"html": False, "breaks": True}, renderer_cls=_Renderer)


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
        case Turn(time):
            return f'<h2 class="speaker">Claude <span>{time}</span></h2>'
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
    heading = f'<h2 class="speaker">{prompt.speaker} <a href="#{anchor}">{prompt.time}</a></h2>'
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
