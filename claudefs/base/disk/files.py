"""Opening and listing things that may be missing, special, half-written or not ours to read."""

import errno
import io
import json
import os
import stat
import time
from contextlib import suppress
from operator import attrgetter
from typing import Any, BinaryIO, TypeVar

from claudefs.base import codec, system
from claudefs.base.errors import Damage, OnDamage, unreadable
from claudefs.base.paths import base_name

Document = TypeVar("Document", list[Any], codec.Json)

MAX_DOCUMENT = 64 << 20
_SECRET_NAMES = (".credentials.json", ".claude.json")
_SECRET_ENDINGS = (".key", *_SECRET_NAMES)
_MOST_LINKS = 64  # more than any system follows
_IS_A_LINK = (errno.ELOOP, errno.EMLINK)  # FreeBSD says the second
_RETRY_PAUSES = (0.005, 0.01, 0.02, 0.04, 0.08, 0.16)
_BEING_WRITTEN_SECONDS = 2
STDIN = "-"


def is_secret(path: str) -> bool:
    """Whether the name is that of a file in which the client keeps credentials, or of a backup."""
    name = base_name(path).lower()
    return name.endswith(_SECRET_ENDINGS) or name.startswith(_SECRET_NAMES)


def leads_to_secret(path: str) -> bool:
    """Whether this is a credential file, or a link that leads to one or through one."""
    for _ in range(_MOST_LINKS):
        if is_secret(path):
            return True
        try:
            path = os.path.join(os.path.dirname(path), os.readlink(path))
        except OSError:
            break
    return is_secret(os.path.realpath(path))


def open_regular(path: str) -> io.FileIO:
    """Open a plain file, unbuffered. A FIFO, a device or a credential file is an OSError."""
    descriptor = _open_unless_secret(path, system.NO_WAIT)
    if not stat.S_ISREG(os.fstat(descriptor).st_mode):
        os.close(descriptor)
        raise OSError(errno.EINVAL, "not a regular file", path)
    return io.FileIO(descriptor)


def open_any(path: str) -> io.FileIO:
    """Open a file, a pipe or a device that the user named. A credential file is an OSError."""
    return io.FileIO(path, opener=lambda name, _: _open_unless_secret(name, 0))


def _open_unless_secret(path: str, flags: int) -> int:
    if system.NO_FOLLOW and not is_secret(path):
        try:  # Most files are no links, and this finds that out at no cost.
            return system.open_to_read(path, system.NO_FOLLOW | flags)
        except OSError as error:
            if error.errno not in _IS_A_LINK:
                raise
    if leads_to_secret(path):
        raise PermissionError(errno.EACCES, "it is a credential file", path)
    return system.open_to_read(path, flags)


def entries(folder: str, on_damage: OnDamage) -> list[os.DirEntry[str]]:
    """A folder's entries by name. A folder that is not there has none."""
    try:
        with os.scandir(folder) as found:
            return sorted(found, key=attrgetter("name"))
    except (FileNotFoundError, NotADirectoryError):
        return []
    except OSError as error:
        on_damage(unreadable(folder, error))
        return []


def names_in(folder: str, on_damage: OnDamage) -> list[str]:
    """The names in a folder, sorted. This is quicker than `entries`."""
    try:
        return sorted(os.listdir(folder))
    except OSError:
        return [entry.name for entry in entries(folder, on_damage)]


def subfolders(folder: str, on_damage: OnDamage) -> list[os.DirEntry[str]]:
    return [entry for entry in entries(folder, on_damage) if _is_folder(entry)]


def _is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()  # which asks the system only about a link
    except OSError:
        return False


def files_in(folder: str, suffix: str, on_damage: OnDamage) -> list[str]:
    """Paths in `folder` that end in `suffix`, leaving out hidden files."""
    return [
        entry.path
        for entry in entries(folder, on_damage)
        if entry.name.endswith(suffix) and not entry.name.startswith(".")
    ]


def walk_files(folder: str, on_damage: OnDamage) -> list[os.DirEntry[str]]:
    """Everything under `folder` but folders. Links to folders are listed, not entered."""
    found, pending = [], [folder]
    while pending:
        for entry in entries(pending.pop(), on_damage):
            if entry.is_dir(follow_symlinks=False):
                pending.append(entry.path)
            else:
                found.append(entry)
    return found


def are_one(first: str, second: str) -> bool:
    """Whether two paths lead to one thing, by a link or on a disk that ignores case."""
    try:
        return os.path.samefile(first, second)
    except OSError:
        return first == second


def read_bytes(path: str) -> bytes:
    """Read a whole plain file. One larger than `MAX_DOCUMENT` is an OSError."""
    with open_regular(path) as file:
        if os.fstat(file.fileno()).st_size > MAX_DOCUMENT:
            raise OSError(errno.EFBIG, f"larger than {MAX_DOCUMENT >> 20} MiB", path)
        return file.readall()


def decode_text(data: bytes, errors: str = "replace") -> str:
    """Decode text as editors and PowerShell save it: UTF-8, -16 or -32, marked or not."""
    return data.decode(json.detect_encoding(data), errors)


def load_json(path: str, *, verbatim: bool = False) -> Any:
    """Read a JSON file, trying again while it looks half-written.

    Raises OSError or DecodeError. See `codec.decode_at` for `verbatim`.
    """
    for pause in _RETRY_PAUSES:
        try:
            return _decode_document(read_bytes(path), verbatim)
        except codec.DecodeError as error:
            age = time.time() - os.stat(path).st_mtime
            if abs(age) > _BEING_WRITTEN_SECONDS or isinstance(error, codec.TooDeepError):
                raise
            time.sleep(pause)
    return _decode_document(read_bytes(path), verbatim)


def repeated_key(path: str) -> str | None:
    """Name a key that a JSON file gives twice, as happens when a person edits it."""
    with suppress(OSError, ValueError, RecursionError):  # whoever reads the file reports these
        return next(iter(codec.repeated_keys(decode_text(read_bytes(path)))), None)
    return None


def read_object(path: str, on_damage: OnDamage) -> codec.Json | None:
    """Read a JSON object. A missing file gives None; so does a bad one, which is reported."""
    return _read(path, dict, on_damage)


def read_array(path: str, on_damage: OnDamage) -> list[Any] | None:
    """Read a JSON array. A missing file gives None; so does a bad one, which is reported."""
    return _read(path, list, on_damage)


def _read(path: str, expected: type[Document], on_damage: OnDamage) -> Document | None:
    try:
        value = load_json(path)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        on_damage(unreadable(path, error))
    except codec.TooDeepError as error:
        on_damage(Damage(path, None, str(error), "too_large"))
    except codec.DecodeError as error:
        on_damage(Damage(path, None, f"not valid JSON: {error}"))
    else:
        if isinstance(value, expected):
            return value
        on_damage(Damage(path, None, f"the JSON is not {codec.TYPE_NAMES[expected]}"))
    return None


def _decode_document(data: bytes, verbatim: bool) -> Any:
    try:
        text = decode_text(data, "strict")
        if not text or text.isspace():
            raise codec.DecodeError("the file is empty")
        return codec.loads_text(text, verbatim=verbatim)
    except UnicodeDecodeError as error:
        raise codec.DecodeError(f"byte {error.start} is not UTF-8; save it as UTF-8") from None
    except MemoryError:
        raise codec.DecodeError("too large for the memory at hand") from None


class Stream(io.RawIOBase):
    """An open stream whose reads return what has arrived, without waiting for a full block.

    `start` is what was already taken from the source, and comes first.
    """

    def __init__(self, source: BinaryIO, start: bytes = b"") -> None:
        self._start = io.BytesIO(start)
        self._read = getattr(source, "read1", source.read)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._start.read(len(buffer)) or self._read(len(buffer))
        buffer[: len(data)] = data
        return len(data)


def is_stream(path: str) -> bool:
    """Whether the path is standard input, or a pipe that the shell made with `<(...)`."""
    return path in (STDIN, "/dev/stdin") or path.startswith(("/dev/fd/", "/proc/self/fd/"))
