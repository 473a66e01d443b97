"""Linux and macOS. Every command loads this, so it imports late what only some of them need."""

import fcntl
import os
import select
import signal
import stat
import sys
import unicodedata
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import IO, TextIO

from claudefs.base.errors import ClaudefsError
from claudefs.base.text import folded

assert sys.platform != "win32"

HAS_DRIVES = False
WATCHING_HOLDS_OPEN = False  # whether others may be unable to delete or move a watched folder
# Flags for `open_to_read`: fail on a link, and do not wait for a FIFO's writer. 0 if there is none.
NO_FOLLOW = os.O_NOFOLLOW
NO_WAIT = os.O_NONBLOCK
INTERRUPT_SIGNALS = (signal.SIGINT,)  # what a person sends to stop a command
ENDING_SIGNALS = (*INTERRUPT_SIGNALS, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)

_LONGEST_MACOS_PATH = 1024
_STALL_SECONDS = 0.5  # how long a reader may hold up a command that has been told to stop
_SOCKET_PATIENCE_SECONDS = 5
_VERIFYING_SECONDS = 1


def open_to_read(path: str, flags: int) -> int:
    """Open a file so that others can still write, rename and delete it."""
    return os.open(path, flags)  # O_RDONLY is 0


def change_time_ns(path: str, status: os.stat_result) -> int:
    """When the file last changed in any way. Unlike its modification time, this cannot be set."""
    return status.st_ctime_ns


def canonical_path(path: str) -> str:
    """The absolute path with links resolved, in the case and Unicode form that the disk has."""
    real = os.path.realpath(path)
    return _as_stored(real) if sys.platform == "darwin" else real


def in_clients_form(path: str) -> str:
    """The path in the Unicode form that the client gives it, whichever the disk has."""
    return unicodedata.normalize("NFC", path) if sys.platform == "darwin" else path


def _as_stored(path: str) -> str:
    """Ask macOS how it spells as much of a real path as exists."""
    if sys.platform == "darwin":
        with suppress(OSError, ValueError):
            # O_EVTONLY needs no right to read, and NO_WAIT keeps a FIFO from blocking.
            descriptor = os.open(path, os.O_EVTONLY | NO_WAIT)
            try:
                answer = fcntl.fcntl(descriptor, fcntl.F_GETPATH, bytes(_LONGEST_MACOS_PATH))
            finally:
                os.close(descriptor)
            stored = os.fsdecode(answer.partition(b"\0")[0])
            if folded(stored) == folded(path):  # a hard link can answer with another's name
                return stored
    parent, name = os.path.split(path)
    return os.path.join(_as_stored(parent), name) if name else path


def is_in_use(error: OSError) -> bool:
    """Whether a change may have been refused only because someone has the file open."""
    return False


def sync(descriptor: int) -> None:
    """Make what was written to a file or a folder survive a power cut."""
    if sys.platform == "darwin":  # its fsync leaves the data in the drive's own cache
        with suppress(OSError):  # network drives lack this
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
    os.fsync(descriptor)


def set_owner(path: str, user: int, group: int) -> bool:
    """Change a file's user and group, and say whether that was allowed. -1 leaves one as it is."""
    try:
        os.chown(path, user, group, follow_symlinks=False)
    except OSError:
        return False
    return True


def may_be_in_group(user: int, group: int) -> bool:
    """Whether a user is in a group, or is unknown here, as in a container."""
    import pwd

    try:
        account = pwd.getpwuid(user)
    except KeyError:
        return True
    return group in os.getgrouplist(account.pw_name, account.pw_gid)


@contextmanager
def exclusively(folder: str) -> Iterator[bool]:
    """Try to lock a folder against other claudefs processes, and yield whether that worked.

    It does not wait, and the system frees the lock when its holder dies.
    """
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            alone = True
        except OSError as error:  # some file systems have no such locks
            alone = not isinstance(error, BlockingIOError)
        yield alone
    finally:
        os.close(descriptor)


def trash_would_delete(path: str) -> bool:
    """Whether what is sent to the trash from this real path is silently deleted for good."""
    return False


def keyboard_of(terminal: TextIO) -> str:
    """The device that gives what is typed at a terminal, whatever standard input is."""
    return os.ttyname(terminal.fileno())


def user_base(purpose: str) -> str:
    """Where programs keep their `cache` or `config` unless a variable says otherwise."""
    if sys.platform == "darwin" and purpose == "cache":
        return os.path.expanduser("~/Library/Caches")
    return os.path.expanduser(f"~/.{purpose}")


def standard_stream(stream: TextIO) -> TextIO:
    """A standard stream that is a terminal only if it says so, and writes as `pipe_writer` does."""
    return stream


def pipe_writer(pipe: IO[bytes]) -> IO[bytes]:
    """Take over a pipe, so that a write raises BrokenPipeError once its reader has left."""
    return pipe


def has_unread_input(descriptor: int) -> bool:
    """Whether data is waiting in a pipe or a file. None of it is taken."""
    import termios

    return any(fcntl.ioctl(descriptor, termios.FIONREAD, bytes(4)))


def has_lost_reader(descriptor: int) -> bool:
    """Whether a write would fail because this is a pipe whose reader has left."""
    poller = select.poll()
    poller.register(descriptor, select.POLLOUT)  # macOS reports nothing unless something is asked
    return any(events & (select.POLLERR | select.POLLHUP) for _, events in poller.poll(0))


def leave_stalled_readers() -> None:
    """From now on, treat a standard stream that takes no more as if its reader had left."""
    signal.signal(signal.SIGALRM, _break_stalled_streams)
    signal.setitimer(signal.ITIMER_REAL, _STALL_SECONDS, _STALL_SECONDS)


def keep_stalled_readers() -> None:
    """Undo `leave_stalled_readers`."""
    signal.setitimer(signal.ITIMER_REAL, 0)


def _break_stalled_streams(*_: object) -> None:
    descriptors = [sys.stdout.fileno(), sys.stderr.fileno()]
    _readable, writable, _broken = select.select([], descriptors, [], 0)
    for descriptor in set(descriptors) - set(writable):
        reading_end, writing_end = os.pipe()
        os.close(reading_end)
        os.dup2(writing_end, descriptor)
        os.close(writing_end)


def enable_escape_sequences() -> None:
    """Have the terminal obey escape sequences, as every POSIX terminal already does."""


def write_to_socket(path: str, data: bytes) -> None:
    """Write to a Unix socket on which this same user listens."""
    import socket
    import struct

    status = os.lstat(path)
    if not stat.S_ISSOCK(status.st_mode) or status.st_uid != os.geteuid():
        raise ClaudefsError(f"{path} is not a socket of your own")
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(_SOCKET_PATIENCE_SECONDS)
        connection.connect(path)
        if sys.platform == "linux":  # the path could have been swapped since we looked
            peer = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
            _pid, uid, _gid = struct.unpack("iII", peer)
            if uid != os.geteuid():
                raise ClaudefsError(f"another user listens at {path}")
        connection.sendall(data)
        if sys.platform == "darwin":
            # The listener can tell who wrote only while the writer is alive, and sends no answer.
            connection.settimeout(_VERIFYING_SECONDS)
            with suppress(OSError):
                connection.recv(1)


def runnable(command: str, environ: Mapping[str, str]) -> str | None:
    """A user's command line as the shell should get it, or None if its program is not on PATH."""
    import shutil

    program = command.partition(" ")[0]
    needs_shell = any(character in program for character in "\"'=$~")
    return command if needs_shell or shutil.which(program, path=environ.get("PATH")) else None


def shell_quote(word: str) -> str:
    """Quote a word for the user's shell."""
    import shlex

    return shlex.quote(word)


def in_directory(directory: str, command: str) -> str:
    """A line for the user's shell that goes to a directory and, only if it could, runs there."""
    return f"cd {shell_quote(directory)} && {command}"
