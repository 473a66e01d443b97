"""Which file a response belongs to, where a fork, a subagent or `/btw` has copied it.

A copy nearly always keeps its records' identities. Where it does not, it is known by its ids,
unless those were also given to other calls.
"""

from collections.abc import Iterator
from typing import NamedTuple

from claudefs.transcript.file import Transcript
from claudefs.transcript.ownership import rank_of
from claudefs.transcript.responses import Response

_SIDE_QUESTION = "aside_question"  # how the id of the agent that answers `/btw` begins


class _Logged(NamedTuple):
    file: Transcript
    response: Response


def without_copies(held: dict[Transcript, list[Response]]) -> dict[Transcript, list[Response]]:
    """Give each response to the original of the files that hold it, with its largest counts."""
    by_id: dict[str, list[_Logged]] = {}
    for file in sorted(held, key=rank_of):
        for response in held[file]:
            by_id.setdefault(response.id, []).append(_Logged(file, response))
    owned: dict[Transcript, list[Response]] = {file: [] for file in held}
    for same_id in by_id.values():
        for file, response in _originals(same_id) if len(same_id) > 1 else same_id:
            owned[file].append(response)
    return owned


def _originals(same_id: list[_Logged]) -> Iterator[_Logged]:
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
    return one.main.timestamp == other.main.timestamp
