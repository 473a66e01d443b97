"""Pictures in prompts and in tool results."""

import base64
import re

from claudefs.codec import Json
from claudefs.export.parts import Call, Image, Part, Prompt
from claudefs.output import human
from claudefs.transcript.records import image_data, prompt_content, result_blocks

_SIGNATURES = {
    "png": rb"\x89PNG\r\n\x1a\n",
    "jpeg": rb"\xff\xd8\xff",
    "gif": rb"GIF8[79]a",
    "webp": rb"(?s)RIFF....WEBP",
}


def pasted_images(record: Json) -> list[Image]:
    return list(map(_image, image_data(prompt_content(record))))


def result_images(record: Json, call_id: str | None) -> list[Image]:
    own = (block for block in result_blocks(record) if block.get("tool_use_id") == call_id)
    return [_image(data) for block in own for data in image_data(block.get("content"))]


def without_images(part: Part) -> Part:
    """A part that only names its images."""
    if not isinstance(part, Prompt | Call):
        return part
    named = [Image(f"{i.caption}, left out", None) if i.address else i for i in part.images]
    return part._replace(images=named)


def _image(encoded: str) -> Image:
    """An image of the type that its bytes show: the recorded type is stored text like any other."""
    try:
        data = base64.b64decode(encoded, validate=True)
    except ValueError:
        data = b""
    for name, signature in _SIGNATURES.items():
        if re.match(signature, data):
            caption = f"{name.upper()} image, {human.size(len(data))}"
            return Image(caption, f"data:image/{name};base64,{encoded}")
    return Image("an image that cannot be shown", None)
