"""Stored text as HTML. Nothing in it becomes markup, a script or a request."""

import re
from collections.abc import Sequence
from functools import lru_cache
from html import escape

from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.token import Token
from pygments import highlight
from pygments.formatters.html import HtmlFormatter
from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name
from pygments.util import ClassNotFound

# Past these lengths text is shown plain, since parsers and lexers can take more than linear time.
_LONGEST_RENDERED = 200_000
_LONGEST_HIGHLIGHTED = 20_000
_WEB_ADDRESS = re.compile(r"(?i)https?://|mailto:")
_DIFF_CLASSES = {"+": "added", "-": "removed", "@": "hunk"}
_FORMATTER = HtmlFormatter(nowrap=True)


def prose(markdown: str) -> str:
    if len(markdown) > _LONGEST_RENDERED:
        return code_block(markdown)
    return str(_MARKDOWN.render(markdown))


def code_block(text: str, language: str = "") -> str:
    if language == "diff":
        lines = "".join(map(_diff_line, text.split("\n")))
        return f'<pre class="diff"><code>{lines}</code></pre>'
    lexer = _lexer(language) if language and len(text) <= _LONGEST_HIGHLIGHTED else None
    return (
        f"<pre><code>{highlight(text, lexer, _FORMATTER) if lexer else escape(text)}</code></pre>"
    )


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
