"""Working out the keys of `SessionDetails` that are asked for, for many sessions at once."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import cached_property
from typing import TypeVar

from claudefs.base.codec import Json
from claudefs.base.paths import comparable
from claudefs.base.root import Root
from claudefs.base.times import Period
from claudefs.details import work
from claudefs.details.conversation import Conversation
from claudefs.index.index import Index
from claudefs.index.parts import unpack_tally
from claudefs.model.usage import Usage
from claudefs.redaction import Redactor
from claudefs.sessions.files import SessionFiles, transcripts_of
from claudefs.sessions.lineage import Lineage, possible_relatives
from claudefs.sessions.scope import Scope
from claudefs.sessions.titles import whole_summaries
from claudefs.stats.prices import Prices
from claudefs.stats.usage import Report
from claudefs.transcript.file import Transcript
from claudefs.transcript.ownership import Copyable, originals
from claudefs.transcript.summary import Summary

_Item = TypeVar("_Item", bound=Copyable)
_COUNTS = (
    "version", "opening_plan", "permission_mode", "models", "tools", "errors", "compactions",
    "active_seconds",
)  # fmt: skip
_ENDING = (
    "recap", "run_outcome", "terminal_reason", "run_cost_usd", "structured_output",
    "permission_denials",
)  # fmt: skip
_USAGE = (
    "responses", "input_tokens", "output_tokens", "cache_creation_tokens", "cache_read_tokens",
    "cost_usd",
)  # fmt: skip


class Details:
    """The details of the `chosen` sessions. Records that they copied count for one of `everyone`.

    Changes, commits and tokens include a session's subagents. The rest is of its own conversation.
    """

    def __init__(
        self,
        root: Root,
        index: Index,
        chosen: list[SessionFiles],
        everyone: list[SessionFiles],
        redactor: Redactor | None,
    ) -> None:
        self._root, self._index, self._chosen, self._everyone = root, index, chosen, everyone
        self._redact: Callable[[str], str] = redactor.text if redactor else str

    def of(self, keys: Collection[str]) -> list[Json]:
        """For each session these keys, and others that come with them for nothing."""
        sources: dict[tuple[str, ...], Callable[[], Iterator[Json]]] = {
            _COUNTS: lambda: map(Conversation.counts, self._conversations),
            _ENDING: lambda: map(Conversation.ending, self._conversations),
            ("failed_commands",): lambda: map(Conversation.failures, self._conversations),
            ("last_reply",): lambda: map(Conversation.last_reply, self._conversations),
            ("context_tokens",): lambda: map(Conversation.context, self._conversations),
            ("open_tasks",): lambda: work.open_tasks(self._index, self._conversations),
            ("agents", "lost_agents", "subagents"): lambda: map(
                Conversation.agents, self._conversations
            ),
            ("plans",): lambda: work.plans(self._index, self._conversations),
            _USAGE: self._usage,
            ("files_changed", "lines_added", "lines_removed"): self._changes,
            ("commits", "pull_requests"): self._commits,
            ("continues", "continued_by", "links"): self._relatives,
        }
        rows: list[Json] = [{} for _ in self._chosen]
        for given, source in sources.items():
            if rows and any(key in keys for key in given):
                for row, values in zip(rows, source(), strict=True):
                    row.update(values)
        return rows

    @cached_property
    def _conversations(self) -> list[Conversation]:
        mains = [each.main for each in self._chosen]
        summaries, packed = whole_summaries(self._index, mains), self._index.load("tally", mains)
        return [
            Conversation(
                self._index,
                files,
                summaries.get(files.main) or Summary(),
                unpack_tally(packed[files.main]) if files.main in packed else None,
                self._redact,
                self._root.on_damage,
            )
            for files in self._chosen
        ]

    @cached_property
    def _around(self) -> list[SessionFiles]:
        """The chosen sessions, whole, and those that they may share records with."""
        return possible_relatives(self._index, self._chosen, self._everyone)

    def _usage(self) -> Iterator[Json]:
        mains, used = [each.main for each in self._chosen], {}
        for by, named in (
            (["session"], [file for file in mains if not file.subagent]),
            (["session", "agent"], [file for file in mains if file.subagent]),
        ):
            if named:
                report = Report(by, Prices(), Period(), None)
                for row in report.of(self._index, self._around, Scope(None), *named):
                    used[row.session, row.agent] = row
        for file in mains:
            row = used.get((file.session_id, file.subagent)) or Usage()
            yield {key: getattr(row, key) for key in _USAGE}

    def _changes(self) -> Iterator[Json]:
        for files, accesses in self._own(lambda files: self._index.accesses(files, backups=False)):
            speaker = files.main.inline_agent
            changes = {
                each.identity: each
                for each in accesses
                if each.is_change and not each.is_plan and speaker in (None, each.agent_id)
            }.values()
            paths = dict.fromkeys(access.path for access in changes)
            yield {
                "files_changed": sorted({comparable(p): p for p in reversed(paths)}.values()),
                "lines_added": sum(access.lines_added for access in changes),
                "lines_removed": sum(access.lines_removed for access in changes),
            }

    def _commits(self) -> Iterator[Json]:
        for _, links in self._own(self._index.links):
            kinds = {link.value: link.kind for link in links}
            yield {
                "commits": [value for value in kinds if kinds[value] == "commit"],
                "pull_requests": [value for value in kinds if kinds[value] == "pull_request"],
            }

    def _own(
        self, load: Callable[[list[Transcript]], Mapping[Transcript, Sequence[_Item]]]
    ) -> Iterator[tuple[SessionFiles, list[_Item]]]:
        """Each session with what is loaded of its files, except what it copied from another."""
        held = load(list(dict.fromkeys(transcripts_of(self._chosen + self._around))))
        owners = {item.identity: file.session_id for file, item in originals(held)}
        for files in self._chosen:
            items = (item for file in files.transcripts for item in held.get(file, ()))
            own = files.main.session_id
            yield (
                files,
                [each for each in items if not each.identity or owners[each.identity] == own],
            )

    def _relatives(self) -> Iterator[Json]:
        mains = [each.main for each in self._around if not each.main.agent_id]
        lineage = Lineage(self._index, mains)
        for file, _ in self._chosen:
            name = "" if file.agent_id else file.session_id
            origin = lineage.origin(name)
            later = {link.later: link.kind for link in lineage.offshoots(name)}
            yield {
                "continues": origin.earlier if origin else None,
                "continued_by": list(later),
                "links": ({origin.earlier: origin.kind} if origin else {}) | later,
            }
