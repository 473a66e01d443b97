"""All that differs between Linux, macOS and Windows. No other module asks which of them this is.

`posix` and `windows` offer the same names, and `posix` says what each is for.
"""

import sys

from claudefs.base.system.processes import CAN_FORK, cores, end_fork, fork, process_start

NAME = sys.platform  # Node, and so the client, has the same names for the three

if sys.platform == "win32":
    from claudefs.base.system import windows as _native
else:
    from claudefs.base.system import posix as _native

__all__ = ["CAN_FORK", "cores", "end_fork", "fork", "process_start"]

HAS_DRIVES = _native.HAS_DRIVES
WATCHING_HOLDS_OPEN = _native.WATCHING_HOLDS_OPEN
NO_FOLLOW = _native.NO_FOLLOW
NO_WAIT = _native.NO_WAIT
ENDING_SIGNALS = _native.ENDING_SIGNALS
INTERRUPT_SIGNALS = _native.INTERRUPT_SIGNALS

open_to_read = _native.open_to_read
change_time_ns = _native.change_time_ns
canonical_path = _native.canonical_path
in_clients_form = _native.in_clients_form
is_in_use = _native.is_in_use
sync = _native.sync
set_owner = _native.set_owner
may_be_in_group = _native.may_be_in_group
exclusively = _native.exclusively
user_base = _native.user_base
trash_would_delete = _native.trash_would_delete

standard_stream = _native.standard_stream
keyboard_of = _native.keyboard_of
pipe_writer = _native.pipe_writer
has_unread_input = _native.has_unread_input
has_lost_reader = _native.has_lost_reader
leave_stalled_readers = _native.leave_stalled_readers
keep_stalled_readers = _native.keep_stalled_readers
enable_escape_sequences = _native.enable_escape_sequences
write_to_socket = _native.write_to_socket

runnable = _native.runnable
shell_quote = _native.shell_quote
in_directory = _native.in_directory


def shell_line(*words: str) -> str:
    """A command that the user can paste into their shell."""
    return " ".join(map(shell_quote, words))
