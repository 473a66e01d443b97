"""Pictures in prompts and in tool results."""

import base64
import re
from typing import Any

from claudefs.codec import Json, as_object, as_text
from claudefs.export.parts import Image
from claudefs.output import human
from claudefs.transcript.records import blocks_of
from claudefs.transcript.tools import result_blocks

_SIGNATURES = {
    "png": rb"\x89PNG\r\n\x1a\n",
    "jpeg": rb"\xff\xd8\xff",
    "gif": rb"GIF8[79]a",
    "webp": rb"(?s)RIFF....WEBP",
}


def pasted_images(record: Json) -> list[Image]:
    content = as_object(record.get("message")).get("content")
    return _images(content or as_object(record.get("attachment")).get("prompt"))


def result_images(record: Json, call_id: str | None) -> list[Image]:
    own = (block for block in result_blocks(record) if block.get("tool_use_id") == call_id)
    return [image for block in own for image in _images(block.get("content"))]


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
