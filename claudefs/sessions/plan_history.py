"""The plans that transcripts hold, each with the versions that it went through."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from claudefs.base.layout import EARLIER
from claudefs.base.paths import comparable
from claudefs.base.root import Root
from claudefs.base.text import first_heading
from claudefs.base.times import from_epoch
from claudefs.index import read_about
from claudefs.transcript.edits import redo
from claudefs.transcript.file import Transcript
from claudefs.transcript.plans import Draft, DraftKind, read_drafts


class Version(NamedTuple):
    """A plan as one session recorded it. `path` is only the transcript's word: never open it."""

    kind: DraftKind
    timestamp: str
    session_id: str
    transcript: str
    path: str | None
    text: str


def search_drafts(root: Root, files: list[Transcript]) -> Iterator[tuple[Transcript, Draft]]:
    """The drafts in these files."""
    found = read_about(root, files, "plans", read_drafts)
    return ((file, draft) for file, drafts in found.items() for draft in drafts)


def versions_by_name(
    drafts: Iterable[tuple[Transcript, Draft]], titles_on_disk: dict[str, str] | None = None
) -> dict[str, list[Version]]:
    """The versions of each plan, the oldest first.

    The client uses a name again for the next plan, so the earlier ones are `NAME~1`, `NAME~2` and
    on. So is the last, if it was approved and its file has another title by now.
    """
    versions = {}
    for name, history in _histories(drafts).items():
        plans = _separate_plans(history)
        title = first_heading(history[-1].text) or name
        if (titles_on_disk or {}).get(name, title) == title or not _approved(plans[-1]):
            versions[name] = plans.pop()
        for number, plan in enumerate(plans, 1):
            versions[f"{name}{EARLIER}{number}"] = plan
    return versions


def _histories(drafts: Iterable[tuple[Transcript, Draft]]) -> dict[str, list[Version]]:
    """All that was recorded under each name, with the edits applied.

    A draft without a name takes that of another with its text, or else its session's id.
    """
    dated = [
        (draft.timestamp or file.last_dated() or from_epoch(file.stamp.mtime), file, draft)
        for file, draft in drafts
    ]
    dated.sort(key=lambda entry: (entry[0], entry[1].path))
    names = {d.text: d.name for _, _, d in reversed(dated) if d.name and type(d.text) is str}
    histories: dict[str, list[Version]] = {}
    results: dict[int, str] = {}  # of each change by its identity, since forks repeat changes
    for timestamp, file, draft in dated:
        name = draft.name or names.setdefault(str(draft.text), file.session_id)
        history, text = histories.get(name, []), draft.text
        if not (draft.is_own or _is_kept_in(history, draft.path or "")):
            continue
        if not isinstance(text, str):
            change = text
            edited = redo(change.original or (history[-1].text if history else ""), change)
            if not (text := results.get(change.identity) or (edited.text if edited else "")):
                continue
            if change.identity:
                results[change.identity] = text
        version = Version(draft.kind, timestamp, file.session_id, file.path, draft.path, text)
        histories.setdefault(name, []).append(version)
    return histories


def _is_kept_in(history: list[Version], path: str) -> bool:
    paths = {comparable(version.path) for version in history if version.path}
    return comparable(path) in paths if paths else bool(history)


def _separate_plans(history: list[Version]) -> list[list[Version]]:
    """Split a name's history into plans.

    An approved plan keeps the edits that follow it, until another text is written or put up. If
    edits led to that text, they belong to the new plan. A draft is replaced by its rewrite, unless
    another session gives that another title.
    """
    plans = [history[:1]]
    for version in history[1:]:
        plan = plans[-1]
        approved = _approved(plan)
        if approved and version.kind != "edited" and version.text.strip() != approved.text.strip():
            if version.kind == "refused" and plan[-1].text == approved.text:
                continue  # it was never written to the file
            end = len(plan) if version.kind == "written" else plan.index(approved) + 1
            plans[-1:] = plan[:end], plan[end:]
        elif not approved and _is_anothers(version, plan):
            plans.append([])
        plans[-1].append(version)
    return plans


def _is_anothers(version: Version, plan: list[Version]) -> bool:
    is_newcomer = all(version.session_id != each.session_id for each in plan)
    return is_newcomer and first_heading(version.text) != first_heading(plan[-1].text)


def _approved(plan: list[Version]) -> Version | None:
    return next((version for version in reversed(plan) if version.kind == "approved"), None)
