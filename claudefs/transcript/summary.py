"""What a listing needs to know of a transcript. `fold` works it out."""

from array import array
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from stringzilla import hash as hash_text

from claudefs.errors import Damage, DamageKind

LONGEST_PROMPT = 200
_StoredDamage = tuple[int | None, str, DamageKind]


@dataclass
class Summary:
    """All of it is JSON, so that it can be stored, and the fold resumed at `offset`."""

    offset: int = 0
    edges: int | None = None  # a checksum of both ends of what was read, where it can be resumed
    session_id: str | None = None
    cwd: str | None = None
    relocated: str | None = None
    branch: str | None = None
    version: str | None = None
    first_dated: str | None = None
    created: str | None = None
    modified: str | None = None
    custom_title: str | None = None
    generated_title: str | None = None
    first_prompt: str | None = None
    first_command: str | None = None
    forked_from: str | None = None
    messages: int = 0
    has_conversation: bool = False
    has_sidechain: bool = False
    inline_agents: list[str] = field(default_factory=list)
    plans: list[str] = field(default_factory=list)
    # Old clients describe a session in another's file: the uuid of its last record, and the text.
    leaf_summaries: dict[str, str] = field(default_factory=dict)
    queue: list[list[Any]] | None = None
    faults: list[_StoredDamage] = field(default_factory=list)
    unfinished: _StoredDamage | None = None  # the fault of a last line without its end

    @property
    def project(self) -> str | None:
        return self.relocated or self.cwd

    def damage(self, path: str) -> list[Damage]:
        faults = [*self.faults, self.unfinished] if self.unfinished else self.faults
        return [Damage(path, *fault) for fault in faults]


def id_hash(name: str) -> int:
    """64 bits that stand for an id, the same in every process."""
    return int(hash_text(name))


def pack_hashes(names: Iterable[str]) -> bytes:
    return array("Q", map(hash_text, names)).tobytes()


def unpack_hashes(packed: bytes) -> "memoryview[int]":
    return memoryview(packed).cast("Q")
