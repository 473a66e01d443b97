"""Bringing the words of `search` up to date, and telling which session each passage counts for."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from contextlib import closing, suppress
from typing import NamedTuple

from claudefs.base import codec
from claudefs.base.errors import ignore
from claudefs.base.root import Root
from claudefs.base.text import without_colour
from claudefs.index.folding import Folded
from claudefs.index.index import Index
from claudefs.index.words import PLACE_BITS, Known, Passage, Words, ids_of
from claudefs.model.events import Event
from claudefs.sessions.titles import Titles, whole_summaries
from claudefs.transcript import tools
from claudefs.transcript.content import IMAGE
from claudefs.transcript.facts import Fact
from claudefs.transcript.file import Transcript, reporting
from claudefs.transcript.filters import EventFilter
from claudefs.transcript.frames import report_of
from claudefs.transcript.ownership import originals, rank_of
from claudefs.transcript.reader import EventReader
from claudefs.transcript.records import Record, id_hash, leaf_summary
from claudefs.transcript.summary import Summary

_FIELD_OF_KIND = {
    "prompt": "prompt", "command": "prompt", "reply": "reply", "message": "mail",
    "notification": "mail",
}  # fmt: skip
_SPEECH = EventFilter(
    kinds=[*_FIELD_OF_KIND, "tool_call", "tool_result", "system", "meta"], subagents=True
)
_TOOLS = frozenset({*tools.EDITING_TOOLS, tools.PLAN_TOOL, tools.MAIL_TOOL, tools.QUESTION_TOOL})
_NOT_SAID = "type|from|timestamp|idleReason|.*(Id|_id|By|Type)"  # keys of structured mail
_LONGEST = 1 << 20  # of a passage; what is longer was pasted, and would take the memory
_LINES_EACH_JOB, _LINE_COST = 2000, 1 << 13  # the second in bytes of an ordinary reading
_BATCH_SIZE = 3 << 20  # the most work that a kill loses
_FORKS_TITLE = r" \((Branch|Fork)( [0-9]+)?\)$"  # the client's addition to the original's title
_COPYABLE = """
SELECT id, identity, forked_from FROM sources INDEXED BY forks WHERE forked_from NOT NULL UNION
SELECT id, identity, forked_from FROM shared CROSS JOIN sources USING (identity)
"""


class _Job(NamedTuple):
    file: Transcript
    first_id: int
    offsets: list[int]


class _Source(NamedTuple):
    id: int
    identity: int
    forked_from: str | None


class SearchIndex:
    """The words of some transcripts, as those are now. `files` has them by their numbers."""

    def __init__(self, words: Words, index: Index, titles: Titles, files: list[Transcript]) -> None:
        self.db, self._words, self._index, self._titles = words.db, words, index, titles
        self._summaries = index.summaries(files)
        paths = {index.key_of(file): file for file in self._summaries}
        for path, known in list(words.known.items()):
            file = paths.get(path)
            if file is None or known.generation != self._summaries[file].generation >> 1:
                words.forget(path)
        number = max((known.number for known in words.known.values()), default=0)
        for path, file in paths.items():
            if path not in words.known:
                number += 1
                words.store(Known(number, path, self._summaries[file].generation >> 1))
        self.files = {words.known[path].number: file for path, file in paths.items()}

    def known(self, file: Transcript) -> Known:
        return self._words.known[self._index.key_of(file)]

    def update(self, root: Root) -> None:
        """Add what the files have gained, and their present titles."""
        sizes = ((file, summary.read.size) for file, summary in self._summaries.items())
        if stale := [file for file, size in sizes if self.known(file).offset < size]:
            self._read(root, stale)
        mains = [file for file in self._summaries if file.main is file and not file.agent_id]
        whole = whole_summaries(self._index, mains)
        for file in self._summaries:
            title = self._title_of(file, whole[file]) if file in whole else ""
            if title != (known := self.known(file)).title:
                first, _ = ids_of(known.number)
                self._words.remove((first, first))
                self._words.add([Passage(first, "title", *_forms(title))] if title else [])
                self._words.store(known._replace(title=title))
        self._words.commit()

    def copies(self) -> set[int]:
        """The passages that belong to another file, and the titles that forks took over."""
        held: defaultdict[Transcript, list[_Source]] = defaultdict(list)
        for source in map(_Source._make, self.db.execute(_COPYABLE)):
            held[self.files[source.id >> PLACE_BITS]].append(source)
        mains = {file.main.owner or "": file.main for file in self.files.values()}
        owned = list(originals(held, mains))
        owners = {source.identity: file for file, source in owned}
        copies = {source.id for each in held.values() for source in each}
        copies.difference_update(source.id for _, source in owned)
        for file, sources in held.items():
            copied = (source for source in sources if source.id in copies)
            found = {mains.get(each.forked_from or "") or owners[each.identity] for each in copied}
            if any(self._has_copied_title(file, original) for original in found):
                copies.add(ids_of(self.known(file).number)[0])
        return copies

    def sessions_titled(self, titles: Mapping[int, str | None]) -> dict[int, Transcript]:
        """The session that each title is about, if any, given the uuid of the record that it names.

        Only an old client's description names one, which may be of any session in its folder.
        """
        sessions = {}
        described: defaultdict[str, dict[int, list[int]]] = defaultdict(dict)  # by folder and leaf
        for passage, uuid in titles.items():
            file = self.files[passage >> PLACE_BITS]
            if uuid:
                described[file.folder].setdefault(id_hash(uuid), []).append(passage)
            else:
                sessions[passage] = file.main
        near = [f for f in self.files.values() if f.folder in described and not f.agent_id]
        held = self._index.identities(near)
        for file in sorted(held, key=rank_of):
            leaves = described[file.folder]
            for leaf in leaves.keys() & held[file] if leaves else ():
                sessions |= dict.fromkeys(leaves.pop(leaf), file.main)
        return sessions

    def _has_copied_title(self, fork: Transcript, original: Transcript) -> bool:
        title, summary = self.known(fork).title, original.summary or Summary()
        if not title or fork is original.main or original not in self._summaries:
            return False
        taken = (self.known(original).title, summary.plan_heading or summary.first_prompt)
        return title in taken or bool(re.search(_FORKS_TITLE, title))

    def _title_of(self, file: Transcript, summary: Summary) -> str:
        """Descriptions in `summary` records and commands are passages of their own already."""
        entry = self._titles.sessions_index_of(file).sessions.get(file.name)
        source, text = file.title(summary, entry.description if entry else None)
        return "" if source in ("command", "id") else text

    def _read(self, root: Root, stale: list[Transcript]) -> None:
        from claudefs.index.workers import work_through  # a search without news does without it

        jobs = []
        for file, facts in self._index.facts(stale, _SPEECH):
            known, end = self.known(file), self._summaries[file].read.size
            self._words.remove(ids_of(known.number, known.offset + 1))  # what a killed run left
            new = (fact for fact in facts if known.offset <= fact.offset < end)
            offsets = sorted({fact.offset for fact in new if _has_words(fact)})
            for start in range(0, len(offsets) or 1, _LINES_EACH_JOB):
                job = _Job(file, ids_of(known.number)[0], offsets[start : start + _LINES_EACH_JOB])
                jobs.append((job, len(job.offsets) * _LINE_COST))
        unread = Counter(job.file for job, _ in jobs)
        batch, finished, size = list[Passage](), list[Transcript](), 0
        with closing(work_through(_passages, jobs, root.jobs, root.on_progress)) as results:
            for job, passages in results:
                batch += passages
                size += sum(len(passage.text) for passage in passages)
                unread[job.file] -= 1
                if not unread[job.file]:
                    finished.append(job.file)
                if size > _BATCH_SIZE:
                    self._add(batch, finished)
                    batch, finished, size = [], [], 0
        self._add(batch, finished)

    def _add(self, passages: list[Passage], finished: list[Transcript]) -> None:
        self._words.add(passages)
        for file in finished:
            known = self.known(file)
            query = "SELECT count(*) FROM sources WHERE id BETWEEN ? AND ? AND is_message"
            (messages,) = self.db.execute(query, ids_of(known.number)).fetchone()
            offset = self._summaries[file].read.size
            self._words.store(known._replace(offset=offset, messages=messages))
        self._words.commit()


def _has_words(fact: Fact) -> bool:
    if fact.kind == "tool_call":
        return fact.tool in _TOOLS
    if fact.kind == "tool_result":
        return fact.tool in tools.SPAWNING_TOOLS
    return fact.kind in _FIELD_OF_KIND or fact.subtype in ("plan", "summary")


def _passages(job: _Job) -> list[Passage]:
    """The passages on some lines of a file. Each has a place of its own within its line."""
    passages, place = [], 0
    with (
        reporting(job.file.path, ignore),
        EventReader(job.file, _SPEECH, ignore, bare=True) as reader,
    ):
        reader.parser.pairs_calls = True  # only its call shows that a result is a report
        for parsed in reader.at(job.offsets, near=0):
            record = parsed.record
            place = max(place, job.first_id + record.offset)
            for field, said, describes in _texts(parsed.events, record):
                place, (text, folded) = place + 1, _forms(said)
                # SQLite's integers have a sign.
                identity = (record.identity ^ id_hash(text)) >> 1 if record.identity else None
                passages.append(
                    Passage(place, field, text, folded, identity, record.forked_from, describes)
                )
    return passages


def _forms(said: str) -> tuple[str, str]:
    """A text as it is shown, without what SQLite cannot hold, and as it is searched."""
    text = without_colour(said[:_LONGEST]).replace("\0", " ").encode(errors="replace").decode()
    return text, Folded(text).indexed


def _texts(events: list[Event], record: Record) -> Iterator[tuple[str, str, str | None]]:
    """Each passage of a record: its field, its text, and the uuid that a description names."""
    if described := leaf_summary(record):
        yield "title", described[1], described[0]
    for event in events:
        if event.kind == "tool_call":
            if path := tools.edited_path(event, record):
                yield "path", path, None
            elif plan := tools.proposed_plan(event):
                yield "plan", plan, None
            elif mail := tools.sent_mail(event):
                yield "mail", mail, None
            elif questions := tools.asked_questions(event):
                yield "reply", questions, None
        elif event.kind == "tool_result" and (report := report_of(event)):
            yield "mail", report, None
        elif event.kind == "system" and event.subtype == "plan":
            yield "plan", event.text, None
        elif event.kind in _FIELD_OF_KIND and (said := _said(event)) not in ("", IMAGE):
            yield _FIELD_OF_KIND[event.kind], said, None


def _said(event: Event) -> str:
    """An event's words. Those of structured mail lie in JSON, where escapes would spoil them."""
    if event.kind == "message" and event.text.startswith('{"type":'):
        with suppress(codec.DecodeError):
            payload = codec.as_object(codec.loads_text(event.text))
            values = (value for key, value in payload.items() if not re.fullmatch(_NOT_SAID, key))
            return "\n".join(v if isinstance(v, str) else codec.dumps(v).decode() for v in values)
    return event.text
