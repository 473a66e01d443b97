"""Project paths of any system, and the folder names that are made from them."""

import ntpath
import os
import posixpath
import re
import stat
import unicodedata

from claudefs.base import system
from claudefs.base.errors import BadValueError, UsageError

LONGEST_NAME = 200


def is_windows_path(path: str) -> bool:
    """Whether the path begins with a drive or names a network share."""
    return path.startswith("\\\\") or (path[1:2] == ":" and path[2:3] in ("", "\\", "/"))


def real_path(path: str) -> str:
    """The path as a client started there would see it: absolute, with links resolved."""
    if is_windows_path(path) and not system.HAS_DRIVES:
        return ntpath.normpath(path)
    if path.startswith("/") and system.HAS_DRIVES:
        return path.rstrip("/") or "/"
    try:
        return system.canonical_path(os.path.expanduser(path))
    except FileNotFoundError:
        raise UsageError(
            f"the current directory has been deleted, so {path!r} leads nowhere"
        ) from None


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
        path = unicodedata.normalize("NFC", path)
    if is_windows_path(path):
        path = path.replace("\\", "/").lower()
    return path.rstrip("/")


def is_within(path: str, directory: str) -> bool:
    """Whether `path` is `directory` or lies under it."""
    return f"{comparable(path)}/".startswith(f"{comparable(directory)}/")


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
