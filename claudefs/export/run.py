"""Exporting a session, to a file or as text."""

import os
from typing import Protocol, get_args

from claudefs.base.disk.atomic import replacing
from claudefs.base.errors import UsageError
from claudefs.base.layout import TRANSCRIPT_SUFFIX
from claudefs.base.root import Root, RootOrPath, as_roots, check_output
from claudefs.export import Detail, Format, markdown
from claudefs.export.document import document
from claudefs.export.parts import without_images
from claudefs.model.arguments import SessionName, as_choices
from claudefs.redaction import Redactor, as_redactor
from claudefs.sessions.resolve import check_readable, find_rereadable
from claudefs.sessions.scope import ProjectName
from claudefs.transcript.file import Transcript

_OTHER_FORMATS = (".pdf", ".docx", ".json")


class Writable(Protocol):
    def write(self, text: str, /) -> object: ...


def export_session(
    root: RootOrPath,
    session: SessionName | None = None,
    *,
    output: str | os.PathLike[str] | Writable | None = None,
    format: Format | None = None,
    detail: Detail = "tools",
    subagents: bool = True,
    redact: bool | Redactor = True,
    images: bool = False,
    project: ProjectName = None,
) -> str | None:
    """Write a session's active branch as Markdown or HTML to `output`, or else return it.

    `output` is a path or an open text file. The format is Markdown, unless it is given or the
    path ends in `.html`. Images cannot be redacted, so a redacted page embeds them only with
    `images`.
    """
    root = as_roots(root)
    path = os.path.expanduser(output) if isinstance(output, str | os.PathLike) else ""
    if not format and path.lower().endswith(_OTHER_FORMATS):
        root.on_notice(f"{path} will hold Markdown; the only other format is HTML")
    format = format or ("html" if path.lower().endswith((".html", ".htm")) else "markdown")
    as_choices("format", [format], get_args(Format))
    as_choices("detail", [detail], get_args(Detail))
    root, file = find_rereadable(root, session, project, strictly_here=True)
    if file.stream_name and not file.size:  # an empty list of sessions
        return "" if output is None else None
    if isinstance(output, str | os.PathLike):
        _check_target(path, root, file)
    parts = document(root, file, detail=detail, subagents=subagents, redactor=as_redactor(redact))
    if format == "html":
        from claudefs.export import html  # its Markdown parser and highlighter are slow to import

        pieces = html.write(parts if images or not redact else map(without_images, parts))
    else:
        pieces = markdown.write(parts)
    if output is None:
        return "".join(pieces)
    if isinstance(output, str | os.PathLike):
        # If the transcript is deleted before it is read, fail rather than write an empty document.
        with replacing(path, lambda: check_readable(file)) as target:
            target.writelines(piece.encode() for piece in pieces)
    else:
        for piece in pieces:
            output.write(piece)
    return None


def _check_target(path: str, root: Root, session: Transcript) -> None:
    """Raise a UsageError unless the file at `path` may be made or replaced."""
    real = os.path.realpath(path)
    if real.endswith(TRANSCRIPT_SUFFIX) or real == os.path.realpath(session.path):
        raise UsageError(f"{path} is named like a transcript, and export overwrites none")
    check_output(root, path)
