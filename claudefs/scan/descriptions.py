"""Searching files for the `summary` records in which old clients describe other sessions."""

from contextlib import suppress

from claudefs.errors import ignore
from claudefs.scan.stretches import Stretch, stretches_of
from claudefs.scan.workers import work_through
from claudefs.transcript.file import Transcript
from claudefs.transcript.records import leaf_summary

_CHEAPER = 4  # than other jobs of the same size, so that it takes more to be worth a worker


def descriptions_in(files: list[Transcript], most_workers: int) -> dict[str, dict[str, str]]:
    """By path, those of each file's `Summary.leaf_summaries` that name a record."""
    stretches = [stretch for file in files for stretch in stretches_of(file)]
    jobs = [(stretch, stretch.size // _CHEAPER) for stretch in stretches]
    results = dict(work_through(_described_in, jobs, most_workers, ignore))
    found: dict[str, dict[str, str]] = {file.path: {} for file in files}
    for stretch in stretches:  # in order, since a later description replaces an earlier one
        found[stretch.file.path].update(results[stretch])
    return found


def _described_in(stretch: Stretch) -> list[tuple[str, str]]:
    with suppress(OSError), stretch.file.open() as file:  # its real reader reports failures
        entries = file.holding(b'leafUuid"', *stretch.lines(file.file))
        return [found for _, _, record in entries if (found := leaf_summary(record))]
    return []
