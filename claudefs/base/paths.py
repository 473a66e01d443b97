"""Project paths of any system, and the folder names that are made from them."""

import ntpath
import os
import posixpath
import re
import stat
from functools import cache
from unicodedata import normalize

from claudefs.base import system
from claudefs.base.errors import BadValueError, UsageError

LONGEST_NAME = 200
_CASELESS_FOLDER = "[A-Za-z]--|--|-mnt-[a-z](?:-|$)"  # of the paths that `ignores_case` means


def is_windows_path(path: str) -> bool:
    """Whether the path begins with a drive or names a network share."""
    return path.startswith("\\\\") or (path[1:2] == ":" and path[2:3] in ("", "\\", "/"))


def ignores_case(path: str) -> bool:
    """Whether the path lies on a Windows disk, also as WSL mounts one."""
    return is_windows_path(path) or (path.startswith("/mnt/") and path[6:7] in ("", "/"))


def real_path(path: str) -> str:
    """The path as a client started there would see it: absolute, with links resolved.

    A mapped drive keeps its letter.
    """
    if is_windows_path(path) and not system.HAS_DRIVES:
        return ntpath.normpath(path)
    if path.startswith("/") and system.HAS_DRIVES:
        return path.rstrip("/") or "/"
    try:
        path = os.path.expanduser(path)
        real = system.in_clients_form(system.canonical_path(path))
    except FileNotFoundError:
        raise UsageError(
            f"the current directory has been deleted, so {path!r} leads nowhere"
        ) from None
    drive = (path if is_windows_path(path) else os.path.abspath(path))[:2].upper()
    if (behind := _unmapped(drive)) != drive and is_within(real, behind):
        return drive + (_unmapped(real)[len(behind) :] or "\\")
    return real


def _unmapped(path: str) -> str:
    """The path with a drive that is mapped here replaced by the share or the folder behind it."""
    if system.HAS_DRIVES and path[1:2] == ":" and is_windows_path(path):
        behind = _behind(path[0].upper())
        return behind + path[2:] if behind[2:] else path
    return path


@cache
def _behind(letter: str) -> str:
    try:
        return system.canonical_path(f"{letter}:\\").rstrip("\\")
    except OSError:  # such as a share that is out of reach
        return ""


def joined_path(directory: str, path: str) -> str:
    """A recorded path of any system, made absolute from a directory of that system."""
    style = ntpath if is_windows_path(directory) or is_windows_path(path) else posixpath
    return str(style.normpath(path if path.startswith("~") else style.join(directory, path)))


def relative_name(path: str, directory: str) -> str:
    """A path of any system as seen from a directory, with forward slashes."""
    if is_windows_path(path):
        is_same_drive = (
            ntpath.splitdrive(path)[0].lower() == ntpath.splitdrive(directory)[0].lower()
        )
        return (ntpath.relpath(path, directory) if is_same_drive else path).replace("\\", "/")
    return posixpath.relpath(path, directory or "/") if path.startswith("/") else path


def base_name(path: str) -> str:
    """The last part of a path of any system."""
    return path.replace("\\", "/").rpartition("/")[2]


def comparable(path: str) -> str:
    """A form in which two spellings of one directory are equal."""
    if not path.isascii():
        path = normalize("NFC", path)
    if is_windows_path(path):
        return _unmapped(path).replace("\\", "/").lower().rstrip("/")
    return (path.lower() if ignores_case(path) else path).rstrip("/")


def is_within(path: str, directory: str) -> bool:
    """Whether `path` is `directory` or lies under it."""
    return f"{comparable(path)}/".startswith(f"{comparable(directory)}/")


def parts_below(path: str, directory: str) -> list[str]:
    """The names that lead from a directory to a path within it, as that path spells them."""
    separators = r"[\\/]+" if is_windows_path(path) else "/+"
    below, above = (re.split(separators, _unmapped(each)) for each in (path, directory))
    return list(filter(None, below))[len(list(filter(None, above))) :]


def with_relative_paths(text: str, project: str | None) -> str:
    """The text with each path inside the project named from there."""
    if not project or len(project) < 2 or project not in text:
        return text
    return re.sub(rf"(?<![\w./\\-]){re.escape(project)}[/\\](?=[\w.])", "", text)


def with_tilde(path: str) -> str:
    """The path with the home directory shortened to `~`."""
    home = os.path.expanduser("~")
    if len(home) > 1 and f"{path}{os.sep}".startswith(home + os.sep):
        return "~" + path[len(home) :]
    return path


def is_gone(directory: str) -> bool:
    """Whether this machine has no such directory. One that we may not look at is not gone."""
    try:
        return not stat.S_ISDIR(os.stat(directory).st_mode)
    except (OSError, ValueError) as error:
        return not isinstance(error, PermissionError)


def encode_path(path: str, rule: str = "client") -> str:
    """The name of the folder under `projects/` for an absolute path.

    `associate` and `claudeteam` are the rules of two other tools, which differ from the
    client's on some paths.
    """
    if rule == "associate":
        return path.replace("/", "\\").replace(":\\", "--").replace("\\", "-")
    if rule == "claudeteam":
        return re.sub(r"[\\/:.]", "-", path)
    if rule != "client":
        raise BadValueError(f"unknown rule {rule!r}; choose from client, associate, claudeteam")
    return _folder_name(system.in_clients_form(path))


def folder_names(path: str) -> set[str]:
    """The folders that clients make for a path. Some compose its accents first."""
    return {_folder_name(path), _folder_name(normalize("NFC", path))}


def comparable_folder(name: str) -> str:
    """A form in which the folders of one directory are equal, as far as their names tell."""
    if not re.match(_CASELESS_FOLDER, name):
        return name
    if name[0] != "-":
        name = dashed(_unmapped(f"{name[0]}:")) + name[2:]
    return name[:LONGEST_NAME].lower()  # the hash after that differs with the case


def folders_of(path: str) -> set[str]:
    """The comparable folders of a directory, in whichever spelling a client was started there."""
    return set(map(comparable_folder, folder_names(path) | folder_names(normalize("NFD", path))))


def is_folder_of(name: str, path: str) -> bool:
    return comparable_folder(name) in folders_of(path)


def _folder_name(path: str) -> str:
    name = dashed(path)
    return name if len(name) <= LONGEST_NAME else f"{name[:LONGEST_NAME]}-{_js_hash(path)}"


def dashed(text: str, keep: str = "") -> str:
    """Replace all but letters, digits and `keep` with a dash for each UTF-16 code unit."""
    return re.sub(f"[^A-Za-z0-9{keep}]", lambda m: "--" if m[0] > "\uffff" else "-", text)


def _js_hash(text: str) -> str:
    """Compute the client's suffix for a long name: a 32-bit hash of UTF-16 units, in base 36."""
    number = 0
    data = text.encode("utf-16-le", "surrogatepass")
    for start in range(0, len(data), 2):
        unit = int.from_bytes(data[start : start + 2], "little")
        number = (number * 31 + unit) % 2**32
    number = min(number, 2**32 - number)  # the absolute value of the signed result
    digits = ""
    while number:
        number, digit = divmod(number, 36)
        digits = "0123456789abcdefghijklmnopqrstuvwxyz"[digit] + digits
    return digits or "0"


def user_folder(purpose: str) -> str:
    """Where this platform keeps claudefs's `cache` or `config`."""
    base = os.environ.get(f"XDG_{purpose.upper()}_HOME", "")
    return os.path.join(base if os.path.isabs(base) else system.user_base(purpose), "claudefs")
