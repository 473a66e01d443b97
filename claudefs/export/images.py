"""Pictures in prompts and in tool results."""

import base64
import re

from claudefs.export.parts import Call, Image, Part, Prompt
from claudefs.output import human
from claudefs.transcript.records import Record, image_data, prompt_content, result_content

_SIGNATURES = {
    "png": rb"\x89PNG\r\n\x1a\n",
    "jpeg": rb"\xff\xd8\xff",
    "gif": rb"GIF8[79]a",
    "webp": rb"(?s)RIFF....WEBP",
}


def pasted_images(record: Record) -> list[Image]:
    return list(map(_image, image_data(prompt_content(record))))


def result_images(record: Record, call_id: str | None) -> list[Image]:
    return list(map(_image, image_data(result_content(record, call_id))))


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
