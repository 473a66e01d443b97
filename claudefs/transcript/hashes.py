"""Ids as 64-bit numbers, so that millions of them can be stored and compared."""

from array import array
from collections.abc import Iterable

from stringzilla import hash as hash_text


def id_hash(name: str) -> int:
    """64 bits that stand for an id, the same in every process."""
    return int(hash_text(name))


def pack_hashes(names: Iterable[str | bytes]) -> bytes:
    return array("Q", map(hash_text, names)).tobytes()


def unpack_hashes(packed: bytes) -> "memoryview[int]":
    return memoryview(packed).cast("Q")
