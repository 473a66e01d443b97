"""Reading less than everything, where a filter allows it. No answer changes."""

from collections.abc import Generator, Iterator
from functools import partial
from typing import Any

from claudefs.errors import ignore
from claudefs.root import Root
from claudefs.scan.recall import recall
from claudefs.sessions.files import SessionFiles, transcripts_of
from claudefs.sessions.newest import could_be_from, is_large
from claudefs.times import Period
from claudefs.transcript.file import WORTH_RECALLING, Transcript
from claudefs.transcript.filters import EventFilter
from claudefs.transcript.pairing import ParsedRecord
from claudefs.transcript.reader import read_spans, read_transcript

_Spans = list[tuple[int, int]]


class Shortcuts:
    """Reads the files of some sessions, skipping by time and by kind or tool.

    A `thorough` reading takes no shortcut, and so reports all damage.
    """

    def __init__(
        self, root: Root, sessions: list[SessionFiles], wanted: EventFilter, *, thorough: bool
    ) -> None:
        self._root, self._wanted = root, wanted
        files = transcripts_of(sessions)
        self._starts = dict.fromkeys(files, 0)  # of the files that may hold something wanted
        self._pays = not thorough and is_large(files) and not any(file.stream for file in files)
        self._sifted: Generator[tuple[Any, _Spans]] | None = None
        self._spans: dict[str, _Spans] = {}
        if self._pays and wanted.period:
            self._skip_by_time(wanted.period)

    def may_hold(self, session: SessionFiles) -> bool:
        return any(file in self._starts for file in session.transcripts)

    def sift_ahead(self, sessions: list[SessionFiles]) -> None:
        """Let workers look for the wanted lines of these sessions, in the order of reading."""
        wanted = self._wanted
        files = [file for file in transcripts_of(sessions) if file in self._starts]
        # Results are most of the bytes, and any line can be a repeat, which is `meta`.
        takes_most = not wanted.kinds.isdisjoint(("tool_result", "meta"))
        leaves_out_most = wanted.tools or wanted.errors or not takes_most
        if self._pays and leaves_out_most and is_large(files):
            # These take 15 ms to import.
            from claudefs.scan.workers import work_through
            from claudefs.transcript.sieve import Job, sift

            recall(self._root, files)  # else each would be searched for its project
            jobs = (Job(file.path, self._starts[file], file.size) for file in files)
            sized = ((job, job.end - job.start) for job in jobs)
            self._sifted = work_through(partial(sift, wanted), sized, self._root.jobs, ignore)

    def close(self) -> None:
        if self._sifted:
            self._sifted.close()

    def read(self, file: Transcript) -> Iterator[ParsedRecord]:
        if file not in self._starts:
            return iter(())
        if self._sifted is None:
            return read_transcript(file, self._wanted, self._root.on_damage, self._starts[file])
        while file.path not in self._spans:
            job, spans = next(self._sifted)
            self._spans[job.path] = spans
        return read_spans(file, self._wanted, self._spans[file.path], self._root.on_damage)

    def _skip_by_time(self, period: Period) -> None:
        files = [file for file in self._starts if could_be_from(file, period.since)]
        self._starts = dict.fromkeys(files, 0)
        if self._root.cache and sum(file.size for file in files) > WORTH_RECALLING:
            from claudefs.scan.scanner import Scanner  # 12 ms

            with Scanner(self._root) as scanner:
                summaries = scanner.summaries(files)
            for file in files:
                if file.path in summaries:
                    start = summaries[file.path].start_of(period)
                    if start is None:
                        del self._starts[file]
                    else:
                        self._starts[file] = start
