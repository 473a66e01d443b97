"""What a document needs from records, beyond what events carry."""

import base64
import re
from typing import Any, NamedTuple

from claudefs.codec import Json, as_count, as_list, as_object, as_objects, as_text
from claudefs.export.parts import Image
from claudefs.output import human
from claudefs.transcript.classify import is_result
from claudefs.transcript.records import blocks_of

SPILL_FOLDER = "tool-results"
# By tool, the inputs that its diff stands for.
EDIT_INPUTS = {
    "Edit": ("old_string", "new_string", "replace_all"),
    "MultiEdit": ("edits",),
    "Write": ("content",),
}
_LANGUAGES = {("Bash", "command"): "bash", ("ExitPlanMode", "plan"): "markdown"}
_TODO_MARKS = {"completed": "x", "in_progress": ">"}
_SPILL_OPENS, _SPILL_CLOSES = "<persisted-output>", "</persisted-output>"
_SIGNATURES = {
    "png": rb"\x89PNG\r\n\x1a\n",
    "jpeg": rb"\xff\xd8\xff",
    "gif": rb"GIF8[79]a",
    "webp": rb"(?s)RIFF....WEBP",
}


class Hunk(NamedTuple):
    """Each of `lines` opens with a space, `+`, `-` or a backslash."""

    heading: str
    lines: list[str]


def pasted_images(record: Json) -> list[Image]:
    content = as_object(record.get("message")).get("content")
    return _images(content or as_object(record.get("attachment")).get("prompt"))


def result_images(record: Json, call_id: str | None) -> list[Image]:
    own = (block for block in _results(record) if block.get("tool_use_id") == call_id)
    return [image for block in own for image in _images(block.get("content"))]


def applied_hunks(record: Json) -> list[Hunk]:
    """The patch in an edit's result. Of several results in a record, none can claim it."""
    if len(_results(record)) != 1:
        return []
    return [
        Hunk(
            f"@@ -{_range(hunk, 'old')} +{_range(hunk, 'new')} @@",
            [line or " " for line in as_list(hunk.get("lines")) if type(line) is str],
        )
        for hunk in as_objects(as_object(record.get("toolUseResult")).get("structuredPatch"))
    ]


def requested_changes(inputs: Json) -> list[tuple[str, str]]:
    """The old and the new text of each change that an edit asks for."""
    return [
        (
            as_text(edit.get("old_string")) or "",
            as_text(edit.get("new_string") or edit.get("content")) or "",
        )
        for edit in as_objects(inputs.get("edits")) or [inputs]
    ]


def checklist(inputs: Json) -> str:
    """The list in a call of TodoWrite."""
    return "\n".join(
        f"[{_TODO_MARKS.get(str(todo.get('status')), ' ')}] {as_text(todo.get('content')) or ''}"
        for todo in as_objects(inputs.get("todos"))
    )


def language_of(tool: str, input_name: str) -> str:
    return _LANGUAGES.get((tool, input_name), "")


def spilled_name(result: str) -> str | None:
    """The name of the file that holds the whole of a result. Its path may be another machine's."""
    found = result.startswith(_SPILL_OPENS) and re.search(r"saved to: (.+)", result[:5000])
    return re.split(r"[/\\]", found[1].strip())[-1] if found else None


def without_spill_tags(result: str) -> str:
    if not result.startswith(_SPILL_OPENS):
        return result
    return result.removeprefix(_SPILL_OPENS).rstrip().removesuffix(_SPILL_CLOSES)


def tokens_compacted(record: Json) -> int:
    return as_count(as_object(record.get("compactMetadata")).get("preTokens"))


def is_housekeeping(agent_id: str, brief: str) -> bool:
    """Whether the client ran this subagent for its own ends."""
    return brief == "Warmup" or agent_id.startswith(("acompact-", "aprompt_suggestion-"))


def _results(record: Json) -> list[Json]:
    return list(filter(is_result, blocks_of(as_object(record.get("message")).get("content"))))


def _range(hunk: Json, side: str) -> str:
    return f"{as_count(hunk.get(f'{side}Start'))},{as_count(hunk.get(f'{side}Lines'))}"


def _images(content: Any) -> list[Image]:
    return [_image(block) for block in blocks_of(content) if block.get("type") == "image"]


def _image(block: Json) -> Image:
    """The bytes say what type it is: the recorded type is stored text like any other."""
    encoded = as_text(as_object(block.get("source")).get("data")) or ""
    try:
        data = base64.b64decode(encoded, validate=True)
    except ValueError:
        data = b""
    for name, signature in _SIGNATURES.items():
        if re.match(signature, data):
            caption = f"{name.upper()} image, {human.size(len(data))}"
            return Image(caption, f"data:image/{name};base64,{encoded}")
    return Image("an image that cannot be shown", None)
