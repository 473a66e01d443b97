"""Which of several files with one name is the transcript, and which of the others add to it.

In the main root alone it is the one written last. Once another root has one, it is the largest,
since copying leaves times that say nothing.
"""

from collections.abc import Iterable
from contextlib import suppress

from claudefs.transcript.file import Transcript
from claudefs.transcript.summary import checksum_edges


def one_of_each(files: Iterable[Transcript]) -> list[Transcript]:
    """Of files that share a name and a session, the one that counts. A set-aside one comes last."""
    chosen: dict[tuple[str | None, str], Transcript] = {}
    rivals: dict[tuple[str | None, str], list[Transcript]] = {}
    for file in files:
        key = file.owner, file.copy_of or file.name
        first = chosen.setdefault(key, file)
        if first is not file:
            rivals.setdefault(key, [first]).append(file)
    for key, namesakes in rivals.items():
        chosen[key] = _choose(namesakes)
    return list(chosen.values())


def without_repeats(files: list[Transcript]) -> list[Transcript]:
    """The files, but for those that only repeat the whole or the start of one in another root."""
    if not (files and files[0].roots):
        return files
    by_name: dict[tuple[str | None, str], list[Transcript]] = {}
    for file in files:
        by_name.setdefault((file.owner, file.name), []).append(file)
    for namesakes in by_name.values():
        if len(namesakes) > 1 and _is_beyond_main_root(namesakes):
            _mark_repeats(_fullest_first(namesakes))
    return [file for file in files if not file.is_repeat]


def diverged_copies(file: Transcript) -> list[Transcript]:
    """The lesser copies that hold something which the file lacks."""
    if file.inline_agent or not file.lesser_copies:
        return []
    _mark_repeats([file, *file.lesser_copies])
    copies = [
        copy
        for copy in file.lesser_copies
        if not copy.is_repeat and copy.session_id == file.session_id
    ]
    for copy in copies:
        copy.belongs_to(file.main)
    return copies


def _choose(namesakes: list[Transcript]) -> Transcript:
    if not _is_beyond_main_root(namesakes):
        return max(namesakes, key=lambda file: (not file.copy_of, file.mtime_ns, file.size))
    fullest, *lesser = _fullest_first(namesakes)
    fullest.lesser_copies = [file for file in lesser if file.name == fullest.name]
    for file in lesser:
        file.is_lesser = True
    return fullest


def _is_beyond_main_root(files: list[Transcript]) -> bool:
    return any(file.root_number for file in files)


def _fullest_first(files: list[Transcript]) -> list[Transcript]:
    """Of equals, the one in the root that was named first leads."""
    return sorted(files, key=lambda file: (bool(file.copy_of), -file.size, file.root_number))


def _mark_repeats(fullest_first: list[Transcript]) -> None:
    distinct = fullest_first[:1]
    for file in fullest_first[1:]:
        if file.is_repeat is None:
            file.is_repeat = any(_is_start_of(file, fuller) for fuller in distinct)
        if not file.is_repeat:
            distinct.append(file)


def _is_start_of(file: Transcript, fuller: Transcript) -> bool:
    """Whether `fuller` begins with the file, as far as the file's first and last bytes tell."""
    with suppress(OSError), file.open() as ours, fuller.open() as theirs:
        return checksum_edges(ours, file.size) == checksum_edges(theirs, file.size)
    return False
