"""`claudefs export`."""

from types import SimpleNamespace
from typing import Any, get_args

import claudefs
from claudefs.base.errors import UsageError
from claudefs.cli import options
from claudefs.cli.app import App
from claudefs.cli.command import command
from claudefs.export import Detail, Format

_STANDARD_OUTPUT = ("-", "/dev/stdout")


@command(None)
@options.session
@options.choice(
    "--as", "format", among=get_args(Format), help="Markdown by default, unless FILE ends in .html."
)
@options.option("-o", "--output", completes="file", default="-", help="Write to this file.")
@options.choice(
    "--detail",
    among=get_args(Detail),
    default="tools",
    help="How much to include; tools by default.",
)
@options.flag("--no-redact", help="Do not hide API keys, passwords and your home directory.")
@options.redact_pattern
@options.flag("--images", help="Embed images in a redacted page, although they cannot be redacted.")
@options.flag("--no-subagents", help="Leave out what subagents said and did.")
@options.project
@options.also
def export(
    app: App,
    output: str,
    no_redact: bool,
    patterns: tuple[str, ...],
    no_subagents: bool,
    **given: Any,
) -> None:
    """Write a session as Markdown, or as one HTML page.

    $ claudefs export -o review.html  # this project's newest session, to send to someone
    $ claudefs export latest --detail conversation > notes.md  # just what was said
    $ claudefs export latest --detail full --redact-pattern 'ACME-[0-9]+'

    It writes the conversation without what you abandoned with a rewind, and shows each subagent
    where it was started.

    --detail has three levels. `conversation` has prompts, replies and agents' mail. `tools` adds
    the tool calls, edits as diffs, and the first lines of each output. `full` cuts nothing short,
    and adds thinking, hooks, the files that were read, and long output that Claude Code saved in
    separate files.

    Secrets and home directories are hidden, and a page names its images without showing them.
    Nothing gives away a secret that has neither a known prefix nor a word such as "password" near
    it, so read the result before you share it.
    """
    if app.out.fields or app.out.form not in ("table", "text"):
        raise UsageError(
            "export writes a document, chosen with --as markdown or --as html; "
            "for records, use `claudefs cat --active --json`"
        )
    if no_redact and patterns:
        raise UsageError("give --no-redact or --redact-pattern, not both")
    if not no_redact:
        app.redact_with(patterns)
    if given["format"] == "html":
        app.console.never_page()
    claudefs.export_session(
        app.root,
        output=SimpleNamespace(write=app.out.document) if output in _STANDARD_OUTPUT else output,
        subagents=not no_subagents,
        redact=app.redactor or False,
        **given,
    )
