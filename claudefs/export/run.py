"""The file that a document is written to."""

import os
from collections.abc import Iterable

from claudefs.disk.atomic import replacing
from claudefs.errors import UsageError
from claudefs.layout import TRANSCRIPT_SUFFIX
from claudefs.paths import is_within
from claudefs.root import Root
from claudefs.transcript.file import Transcript


def check_target(path: str, root: Root, session: Transcript) -> None:
    """Raise a UsageError unless the file at `path` may be made or replaced."""
    real = os.path.realpath(path)
    if real.endswith(TRANSCRIPT_SUFFIX) or real == os.path.realpath(session.path):
        raise UsageError(f"{path} is named like a transcript, and export overwrites none")
    if is_within(real, os.path.realpath(root.path)):
        raise UsageError(f"{path} lies inside the root, where export writes nothing")
    if os.path.exists(path) and not os.path.isfile(path):
        raise UsageError(f"{path} is not a regular file; without -o, output can be redirected")
    if not os.path.isdir(os.path.dirname(real)):
        raise UsageError(f"{path}: its directory does not exist")


def save(path: str, pieces: Iterable[str]) -> None:
    with replacing(path) as file:
        file.writelines(piece.encode() for piece in pieces)
