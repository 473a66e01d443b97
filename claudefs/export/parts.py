"""What a document is made of. All text in a part is redacted, and free of control characters."""

from typing import Literal, NamedTuple

Detail = Literal["conversation", "tools", "full"]
Format = Literal["markdown", "html"]


class Header(NamedTuple):
    title: str
    facts: dict[str, str]


class Code(NamedTuple):
    """Text to show as it is. `omitted` says how much of it was left out, if any."""

    text: str
    language: str = ""
    label: str = ""
    omitted: str = ""


class Image(NamedTuple):
    """`address` is a data: address, or None where the picture is left out or unreadable."""

    caption: str
    address: str | None


class Prompt(NamedTuple):
    text: str
    time: str
    is_command: bool
    images: list[Image]
    question: str  # of the model, if the text answers one


class Turn(NamedTuple):
    """The model begins to answer."""

    speaker: str
    time: str


class Reply(NamedTuple):
    text: str


class Call(NamedTuple):
    """A tool call with its result. `settings` are the inputs that fit on a line."""

    tool: str
    summary: str
    outcome: str
    failed: bool
    settings: dict[str, str]
    blocks: list[Code]
    images: list[Image]


class Aside(NamedTuple):
    """Mail, thinking, or what happened around the conversation. A `str` is Markdown."""

    kind: Literal["mail", "folded", "note", "error"]
    label: str
    body: str | Code


class Compaction(NamedTuple):
    caption: str


class SubagentStart(NamedTuple):
    name: str


class SubagentEnd(NamedTuple):
    pass


Part = Header | Prompt | Turn | Reply | Call | Aside | Compaction | SubagentStart | SubagentEnd
