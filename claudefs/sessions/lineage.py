"""Which session continues which."""

from collections.abc import Sequence
from functools import cached_property
from typing import Literal, NamedTuple

from claudefs.base.times import UNDATED
from claudefs.index.index import Index
from claudefs.sessions.files import SessionFiles, transcripts_of
from claudefs.sessions.titles import descriptions_in, whole_summaries
from claudefs.transcript.file import Transcript
from claudefs.transcript.ownership import rank_of
from claudefs.transcript.records import id_hash

_FEW = 20  # for more sessions than this, it is quicker to take all others than to choose


class Link(NamedTuple):
    """How the `later` session comes from the `earlier`.

    A `branch` says so itself, and a `fork` holds copies of records. A `continuation` only opens
    with a summary of the other, which makes it likely.
    """

    kind: Literal["branch", "fork", "continuation"]
    earlier: str
    later: str


def possible_relatives(
    index: Index, chosen: list[SessionFiles], everyone: list[SessionFiles]
) -> list[SessionFiles]:
    """Those of `everyone` that may share a record or a link with the chosen, or are among them.

    A copied record keeps its time or names its origin, and an old client's summary lies in the
    folder of the session that it describes. So the others need not be indexed to rule them out.
    """
    if len(chosen) > _FEW:
        return everyone
    index.recall([part for each in everyone for part in (each.main, *each.main.namesakes)])
    ours = index.summaries(transcripts_of(chosen)).values()
    names = {each.main.session_id for each in chosen} | {each.forked_from or "" for each in ours}
    first_uuids = {each.first_uuid for each in ours if each.first_uuid}
    spans = [(each.earliest or "", each.latest or UNDATED) for each in ours]
    folders = {
        folder
        for folder in {each.main.folder for each in chosen}
        if descriptions_in([each.main for each in everyone if each.main.folder == folder])
    }

    def may_be_related(file: Transcript) -> bool:
        opening = file.opening
        if file.session_id in names or opening.forked_from in names or file.folder in folders:
            return True
        starts = [start for start, end in spans if (opening.created or "") <= end]
        is_meanwhile = bool(starts) and min(starts) <= (file.last_dated() or UNDATED)
        return is_meanwhile or opening.first_uuid in first_uuids

    return [each for each in everyone if any(map(may_be_related, each.main.parts))]


class Lineage:
    """The links between some sessions, which are named by their ids."""

    def __init__(self, index: Index, sessions: list[Transcript]) -> None:
        summaries = whole_summaries(index, sessions)
        held = index.identities([part for file in summaries for part in file.parts])
        # Originals come before their forks.
        self.files = {file.session_id: file for file in sorted(summaries, key=rank_of)}
        self.summaries = {name: summaries[file] for name, file in self.files.items()}
        self._uuids: dict[str, Sequence[int]] = {
            name: [each for part in reversed(file.parts) for each in held.get(part, ())]
            if file.namesakes
            else held.get(file, ())
            for name, file in self.files.items()
        }

    def origin(self, name: str) -> Link | None:
        """The link to the session that this one comes from."""
        return self._origins.get(name)

    def offshoots(self, name: str) -> list[Link]:
        """The links to the sessions that come straight from this one."""
        return [x for x in self._origins.values() if x.earlier == name and x.later != name]

    def knows(self, name: str) -> set[int]:
        """The hashes of the uuids that a session holds, or that its summaries name."""
        return {*self._uuids[name], *map(id_hash, self.summaries[name].leaf_summaries)}

    @cached_property
    def _origins(self) -> dict[str, Link]:
        """The origin of each session that has one, in one pass over all sessions."""
        wanted = {name for name, summary in self.summaries.items() if summary.has_conversation}
        # Only a record that two sessions hold, or that a summary names, can link them.
        sought = {id_hash(uuid) for name in wanted for uuid in self.summaries[name].leaf_summaries}
        seen: set[int] = set()
        for uuids in self._uuids.values() if len(self.files) > 1 else ():
            sought |= seen.intersection(uuids)
            seen.update(uuids)
        first_holder: dict[int, str] = {}
        links = {}
        for name, uuids in self._uuids.items():
            if name in wanted and (link := self._link(name, first_holder)):
                links[name] = link
            for uuid in sought.intersection(uuids) if sought else ():
                first_holder.setdefault(uuid, name)
        return links

    def _link(self, name: str, first_holder: dict[int, str]) -> Link | None:
        """Link a session to an earlier one, given which of those first held each record."""
        summary = self.summaries[name]
        if summary.forked_from:
            return Link("branch", summary.forked_from, name)
        if not first_holder:
            return None
        # Each fork adds records of its own, so the last copied record is the nearest parent's.
        holders = map(first_holder.get, reversed(self._uuids[name]))
        began = summary.created or UNDATED
        for earlier in filter(None, holders):
            if began <= (self.summaries[earlier].modified or ""):
                return Link("fork", earlier, name)
        described = filter(None, map(first_holder.get, map(id_hash, summary.leaf_summaries)))
        latest = max(described, key=lambda n: self.summaries[n].modified or "", default=None)
        return Link("continuation", latest, name) if latest else None
