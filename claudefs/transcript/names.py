"""What a transcript's name says: whether the file is a copy that was left beside another.

The client sets transcripts aside under a longer name, and sync tools and file managers do the
same with a file that was changed in two places.
"""

import os
import re

from claudefs.layout import AGENT_PREFIX, TRANSCRIPT_SUFFIX

UUID = "-".join(f"[0-9a-fA-F]{{{length}}}" for length in (8, 4, 4, 4, 12))
_UUID_LENGTH = 36
# These patterns are compiled only when an unusual name is met.
_AFTER_SUFFIX = r"(.+)\.jsonl\.(?:superseded-|conflict).*"  # the client's mark, and rclone's
_SURE = (
    r"(?i)(.+?)(?:\.orphaned-|\.sync-conflict-|_conflict-[0-9]| ?\([^(]*conflict).*",
    # No id holds a space, a dot or a bracket: `ID 2`, `ID (1)`, `ID - Copy`, `ID.Conflict`.
    rf"({UUID}|{AGENT_PREFIX}[\w-]*[0-9a-f]{{6}})[ .(\[].*",
    rf"Copy (?:\([0-9]+\) )?of ({UUID}|{AGENT_PREFIX}[\w-]+)",
)
# OneDrive adds the computer's name, which looks like the rest of any other name.
_LIKELY = rf"({UUID}|{AGENT_PREFIX}[\w-]*?[0-9a-f]{{6}})[-_].+"


def is_transcript_name(name: str) -> bool:
    if name.endswith(TRANSCRIPT_SUFFIX):
        return True
    return TRANSCRIPT_SUFFIX in name and re.fullmatch(_AFTER_SUFFIX, name) is not None


def original_name(path: str) -> str | None:
    """Of a copy of a transcript or of a session's folder: its original's name, without a suffix."""
    name = path.rpartition(os.sep)[2]
    if _has_no_mark(name.removesuffix(TRANSCRIPT_SUFFIX)):
        return None
    marked = re.fullmatch(_AFTER_SUFFIX, name)
    stem = marked[1] if marked else name.removesuffix(TRANSCRIPT_SUFFIX)
    original = stem
    for pattern in _SURE:  # a copy of a copy has several marks
        if match := re.fullmatch(pattern, original):
            original = match[1]
    match = re.fullmatch(_LIKELY, original)
    if match and os.path.exists(os.path.join(os.path.dirname(path), match[1] + TRANSCRIPT_SUFFIX)):
        original = match[1]
    return original if marked or original != stem else None


def _has_no_mark(stem: str) -> bool:
    """Whether it is plain at a glance that none of the patterns fits, as with nearly every name."""
    if stem.startswith(AGENT_PREFIX):
        return stem.removeprefix(AGENT_PREFIX).isalnum()
    return len(stem) <= _UUID_LENGTH and stem.replace("-", "").isalnum()
