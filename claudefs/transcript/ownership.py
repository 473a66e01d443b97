"""Which file a record belongs to, where a fork or a subagent has copied it.

It belongs to the file of the lowest `Rank` that holds it. A record that names the session it was
copied from is a copy wherever that session is at hand.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple, Protocol, TypeVar

from claudefs.base.times import UNDATED
from claudefs.transcript.file import Transcript
from claudefs.transcript.responses import Response

_SIDE_QUESTION = "aside_question"  # how the id of the agent that answers `/btw` begins


class Copyable(Protocol):
    """A record, or anything that was made of one."""

    @property
    def identity(self) -> int: ...
    @property
    def forked_from(self) -> str | None: ...


_Item = TypeVar("_Item", bound=Copyable)


class Rank(NamedTuple):
    """Sorts originals before their copies: by session first, and then within the session."""

    is_branch: bool
    session_began: str
    session_id: str
    is_agent: bool
    is_namesake: bool
    began: str
    path: str


def rank_of(file: Transcript) -> Rank:
    session = file.main.opening
    if file.main.namesakes:
        oldest = min(file.main.parts, key=lambda f: (f.opening.created or UNDATED, -f.size))
        session = oldest.opening
    return Rank(
        session.forked_from is not None,
        session.first_dated or UNDATED,
        file.session_id,
        bool(file.agent_id),
        file.is_namesake,
        file.opening.first_dated or UNDATED,
        file.path,
    )


class Claims:
    """Which file each record was first met in. Offer the files in order of rank.

    A root holds millions of records, so each takes twelve bytes here rather than a place in
    a dict: eight of its identity, and four that number its file.
    """

    def __init__(self, sessions_at_hand: Collection[str] = ()) -> None:
        self._sessions = sessions_at_hand
        self._buckets: defaultdict[int, bytearray] = defaultdict(bytearray)
        self._files: dict[str, bytes] = {}

    def is_copy(self, item: Copyable, path: str) -> bool:
        """Whether its record belongs to another file than the one at `path`."""
        if item.forked_from in self._sessions:
            return True
        if not (identity := item.identity):
            return False
        file = self._files.get(path) or self._files.setdefault(path, len(self._files).to_bytes(4))
        key, bucket = identity.to_bytes(8), self._buckets[identity & 0xFFFF]
        found = bucket.find(key)
        if found < 0:
            bucket += key + file
        return found >= 0 and bucket[found + 8 : found + 12] != file

    def own(self, items: Iterable[_Item], file: Transcript) -> list[_Item]:
        """Those of a file's items that are no copies."""
        return [item for item in items if not self.is_copy(item, file.path)]

    def claim_file(self, file: Transcript) -> None:
        """Claim all that a file holds and no file before it did."""
        if not file.stream:
            with suppress(OSError), file.open() as opened:  # its real reader reports failures
                for record in opened.peek():
                    self.is_copy(record, file.path)


def originals(
    held: Mapping[Transcript, Iterable[_Item]], sessions_at_hand: Collection[str] = ()
) -> Iterator[tuple[Transcript, _Item]]:
    """What was found in each file, without the copies, in the order of the files' ranks."""
    claims = Claims(sessions_at_hand)
    for file in sorted((file for file in held if held[file]), key=rank_of):
        yield from ((file, item) for item in claims.own(held[file], file))


class _Logged(NamedTuple):
    file: Transcript
    response: Response


def original_responses(held: dict[Transcript, list[Response]]) -> dict[Transcript, list[Response]]:
    """Give each response to the original of the files that hold it, with its largest counts.

    A copy nearly always keeps its records' identities. Where it does not, it is known by its ids,
    unless those were also given to other calls.
    """
    by_id: dict[str, list[_Logged]] = {}
    for file in sorted(held, key=rank_of):
        for response in held[file]:
            by_id.setdefault(response.id, []).append(_Logged(file, response))
    owned: dict[Transcript, list[Response]] = {file: [] for file in held}
    for same_id in by_id.values():
        for file, response in _distinct_calls(same_id) if len(same_id) > 1 else same_id:
            owned[file].append(response)
    return owned


def _distinct_calls(same_id: list[_Logged]) -> Iterator[_Logged]:
    """The distinct calls among responses that have one id, and that come in order of rank."""
    by_request: dict[str, list[_Logged]] = {}
    for logged in same_id:
        if logged.response.request_id:
            by_request.setdefault(logged.response.request_id, []).append(logged)
    unique_requests = {request for request, same in by_request.items() if not _is_reused(same)}
    has_unique_id = same_id[0].response.id and not _is_reused(same_id)
    owners: dict[object, Response] = {}  # by each key that a copy would have too
    for file, response in same_id:
        keys: list[object] = list(response.records)
        if has_unique_id:
            keys.append((response.id,))
        if response.request_id in unique_requests:
            keys.append(response.request_id)
        # An agent that is given its session's history may log it again under new ids.
        main = response.main
        moment = file.session_id, main.timestamp, main.prompt_size
        sought = [*keys, moment] if main.agent_id and main.timestamp else keys
        original = next((owners[key] for key in sought if key in owners), response)
        for key in keys if main.agent_id else [*keys, moment]:
            owners.setdefault(key, original)
        if original is response:
            yield _Logged(file, response)
        else:
            original.keep_largest(main, response.extras)


def _is_reused(group: list[_Logged]) -> bool:
    """Whether responses that share an id show that it was given to more than one call."""
    if len({(file, response.main.agent_id) for file, response in group}) < len(group):
        return True
    first_file, first = group[0]
    for file, response in group[1:]:
        # The session's own responses are logged again by its agents, under new request ids.
        may_be_replay = file.session_id == first_file.session_id and not first.main.agent_id
        if may_be_replay and (response.main.agent_id or "").startswith(_SIDE_QUESTION):
            continue
        sizes = first.main.prompt_size, response.main.prompt_size
        if all(sizes) and sizes[0] != sizes[1]:
            return True
        if not may_be_replay and not _is_same_request(first, response):
            return True
    return False


def _is_same_request(one: Response, other: Response) -> bool:
    if one.request_id and other.request_id:
        return one.request_id == other.request_id
    # Progress records have only some lines of a subagent's response, and so another time.
    is_same_agent = bool(one.main.agent_id) and one.main.agent_id == other.main.agent_id
    return is_same_agent or one.main.timestamp == other.main.timestamp
