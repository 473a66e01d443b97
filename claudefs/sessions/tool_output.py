"""Tool output that was too large for the transcript, and lies in a file beside it."""

import os

from claudefs.disk.files import decode_text, open_regular
from claudefs.layout import TOOL_RESULTS
from claudefs.paths import is_within
from claudefs.root import Root
from claudefs.sessions.files import own_folder
from claudefs.transcript.file import Transcript

_LARGEST = 8 << 20


def read_spill(root: Root, file: Transcript, name: str) -> str | None:
    """The whole output, or None with a notice that says why not."""
    try:
        return _read(root, os.path.realpath(os.path.join(own_folder(file), TOOL_RESULTS, name)))
    except (OSError, ValueError) as error:
        reason = error.strerror if isinstance(error, OSError) else error
        root.on_notice(f"only a preview of {TOOL_RESULTS}/{name} is included: {reason}")
        return None


def _read(root: Root, path: str) -> str:
    if not is_within(path, os.path.realpath(root.path)):
        raise ValueError("it lies outside the root")
    if os.path.basename(os.path.dirname(path)) != TOOL_RESULTS:  # a link to the settings, say
        raise ValueError(f"it leads out of {TOOL_RESULTS}")
    with open_regular(path) as file:
        data = file.read(_LARGEST + 1)
    if len(data) > _LARGEST:
        raise ValueError(f"it is larger than {_LARGEST >> 20} MiB")
    return decode_text(data)
