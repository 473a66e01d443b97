"""Windows. `posix` says what each name is for, and the comments here say what Windows needs."""

import errno
import io
import os
import signal
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from typing import IO, Any, TextIO

from claudefs.base.errors import ClaudefsError
from claudefs.base.layout import OWN_LOCK
from claudefs.base.system import win32, windows_shells

assert sys.platform == "win32"

HAS_DRIVES = True
WATCHING_HOLDS_OPEN = True
NO_FOLLOW = 0
NO_WAIT = 0
INTERRUPT_SIGNALS = (signal.SIGINT, signal.SIGBREAK)
ENDING_SIGNALS = (*INTERRUPT_SIGNALS, signal.SIGTERM)

_OPENING_PAUSES = (0.002, 0.01, 0.05, 0.2)
_PROGRAM_TYPES = ".COM;.EXE;.BAT;.CMD"


def open_to_read(path: str, flags: int) -> int:
    # A file cannot be opened in the instant in which it is being replaced.
    for pause in _OPENING_PAUSES:
        try:
            return win32.open_shared(path)
        except PermissionError:
            time.sleep(pause)
    return win32.open_shared(path)


def change_time_ns(path: str, status: os.stat_result) -> int:
    # st_ctime is the time of creation. FAT keeps no change time.
    with suppress(OSError):
        return win32.change_time_ns(path) or status.st_mtime_ns
    return status.st_mtime_ns


def canonical_path(path: str) -> str:
    return os.path.realpath(path)


def in_clients_form(path: str) -> str:
    return path


def is_in_use(error: OSError) -> bool:
    # "Access denied" is also the answer for a read-only file, which no waiting mends.
    changed = error.filename2 or error.filename
    is_read_only = changed and os.path.isfile(changed) and not os.access(changed, os.W_OK)
    return error.winerror in win32.IN_USE_ERRORS and not is_read_only


def sync(descriptor: int) -> None:
    os.fsync(descriptor)


def set_owner(path: str, user: int, group: int) -> bool:
    return True  # a new file has the rights of its folder, whoever makes it


def may_be_in_group(user: int, group: int) -> bool:
    return True


@contextmanager
def exclusively(folder: str) -> Iterator[bool]:
    # A folder cannot be locked, so a file in it is, which is deleted afterwards.
    import filelock  # slow to import

    with ExitStack() as until_end:
        try:
            until_end.enter_context(filelock.FileLock(os.path.join(folder, OWN_LOCK), timeout=0))
            alone = True
        except filelock.Timeout:
            alone = False
        yield alone


def trash_would_delete(path: str) -> bool:
    # Network drives and removable ones have no recycle bin.
    return not win32.is_fixed_drive(os.path.splitdrive(path)[0] + os.sep)


def keyboard_of(terminal: TextIO) -> str:
    return "CONIN$"


def user_base(purpose: str) -> str:
    variable = "LOCALAPPDATA" if purpose == "cache" else "APPDATA"
    return os.environ.get(variable) or os.path.expanduser(f"~/.{purpose}")


class _Redirected(io.FileIO):
    """A pipe, a file or NUL. Python takes the last for a terminal."""

    owner: object = None  # of a borrowed descriptor, which would be closed with it

    def isatty(self) -> bool:
        return False

    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except OSError as error:
            if error.errno == errno.EINVAL and win32.is_pipe(self.fileno()):
                raise BrokenPipeError(errno.EPIPE, os.strerror(errno.EPIPE)) from None
            raise


def standard_stream(stream: TextIO) -> TextIO:
    if win32.is_console(stream.fileno()):
        return stream
    raw = _Redirected(stream.fileno(), stream.mode, closefd=False)
    raw.owner = stream
    buffer: Any = io.BufferedWriter(raw) if raw.writable() else io.BufferedReader(raw)
    return io.TextIOWrapper(buffer, "utf-8", stream.errors, newline="\n", line_buffering=True)


def pipe_writer(pipe: IO[bytes]) -> IO[bytes]:
    with pipe:
        return io.BufferedWriter(_Redirected(os.dup(pipe.fileno()), "w"))


def has_unread_input(descriptor: int) -> bool:
    import _winapi
    import msvcrt

    return bool(_winapi.PeekNamedPipe(msvcrt.get_osfhandle(descriptor))[0])


def has_lost_reader(descriptor: int) -> bool:
    return win32.is_pipe(descriptor) and win32.is_pipe_closed(descriptor)


def leave_stalled_readers() -> None:
    """No signal can interrupt a write. Ctrl-C goes to the reader too, and ends it."""


def keep_stalled_readers() -> None:
    """There is nothing to undo."""


def enable_escape_sequences() -> None:
    for descriptor in (1, 2):
        win32.enable_escape_sequences(descriptor)


def write_to_socket(path: str, data: bytes) -> None:
    raise ClaudefsError("its socket cannot be reached on Windows")


def runnable(command: str, environ: Mapping[str, str]) -> str | None:
    # cmd.exe looks in the current folder first, so it is given the program's whole path.
    if command.startswith('"'):
        program, _, rest = command[1:].partition('"')
    else:
        program, _, rest = command.partition(" ")
    found = _find_program(os.path.expandvars(program), environ)
    if found is None:
        return None
    # The variable does the same for any other program in the line.
    return f'set "NoDefaultCurrentDirectoryInExePath=1" && "{found}" {rest.lstrip()}'


def _find_program(program: str, environ: Mapping[str, str]) -> str | None:
    types = environ.get("PATHEXT", _PROGRAM_TYPES).lower().split(os.pathsep)
    has_type = os.path.splitext(program)[1].lower() in filter(None, types)
    names = [program] if has_type else [program + each for each in types if each]
    if os.path.dirname(program):
        paths = names
    else:
        folders = [folder.strip('"') for folder in environ.get("PATH", "").split(os.pathsep)]
        paths = [os.path.join(f, name) for f in filter(os.path.isabs, folders) for name in names]
    return next((os.path.abspath(path) for path in paths if os.path.isfile(path)), None)


shell_quote = windows_shells.shell_quote
in_directory = windows_shells.in_directory
