"""A running session's Unix socket.

The socket is documented, but the line that it takes is no published contract: it was
observed with client 2.1.358. No key or token is sent, and nothing is acknowledged.
"""

from collections.abc import Callable

from claudefs.base import codec, system, times
from claudefs.base.disk.interrupts import uninterrupted
from claudefs.base.errors import ClaudefsError, UsageError, reason_of
from claudefs.base.root import Root
from claudefs.model.teams import Receipt
from claudefs.sessions.resolve import session_id_of
from claudefs.sessions.running import registrations
from claudefs.sessions.scope import ProjectName

_LINE = b'{"type":"user","message":{"role":"user","content":%s}}\n'
ROOM = (1 << 20) - len(_LINE % b'""')  # for the text; the client drops a longer line unread


def size_of(text: str) -> int:
    """The room that a text takes in the line: its UTF-16 units, once escaped as JSON."""
    return len(codec.dumps(text)[1:-1].decode().encode("utf-16-le")) // 2


def send_to_session(
    root: Root, session: str, text: str, project: ProjectName, on_receipt: Callable[[Receipt], None]
) -> Receipt:
    """Hand a text to a running session. A failure to reach it is told in the receipt."""
    if size_of(text) > ROOM:
        raise UsageError(
            f"the text is too long for a session's socket: {size_of(text):,} characters as JSON, "
            f"where the client takes {ROOM:,}"
        )
    session_id = session_id_of(root, session, project)
    receipt = Receipt(
        team=None, to=None, session_id=session_id, timestamp=times.now(), state="written"
    )
    with uninterrupted():
        try:
            system.write_to_socket(_socket_of(root, session_id), _LINE % codec.dumps(text))
        except (ClaudefsError, OSError, ValueError) as error:
            is_system = isinstance(error, OSError)
            reason = f"its socket: {reason_of(error)}" if is_system else str(error)
            receipt.state = "failed"
            receipt.error = f"session {session_id[:8]}: {reason}"
        on_receipt(receipt)
    return receipt


def _socket_of(root: Root, session_id: str) -> str:
    found = [each for each in registrations(root, root.on_damage) if each.session_id == session_id]
    alive = [each for each in found if each.liveness == "alive"]
    if not alive:
        if any(each.liveness == "unknown" for each in found):
            raise ClaudefsError("it runs in another pid namespace")
        raise ClaudefsError("it is not running")
    if not alive[-1].socket:
        raise ClaudefsError("it has no socket; clients have one from 2.1.224 on")
    return alive[-1].socket
