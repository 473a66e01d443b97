"""The files that sessions changed."""

from claudefs.errors import Damage, UsageError
from claudefs.model.arguments import SessionName, Time
from claudefs.model.files import Action, ChangedFile
from claudefs.recovery.gather import gather_with, point_to_originals, transcripts_for
from claudefs.root import Root, RootOrPath, as_roots
from claudefs.sessions.files import transcripts_of
from claudefs.sessions.newest import could_be_from, is_large
from claudefs.sessions.resolve import find_rereadable
from claudefs.sessions.scope import ProjectName
from claudefs.sessions.selection import originals_outside, select_all
from claudefs.times import Period
from claudefs.transcript.file import Transcript
from claudefs.transcript.line_counts import lines_changed
from claudefs.transcript.touch_reader import Wanted, read_touches
from claudefs.transcript.touches import Touch


def list_changed_files(
    root: RootOrPath,
    session: SessionName | None = None,
    *,
    all_sessions: bool = False,
    project: ProjectName = None,
    since: Time | None = None,
    until: Time | None = None,
) -> list[ChangedFile]:
    """Each file that a session and its subagents changed, or that any did; the latest first."""
    root, period = as_roots(root), Period(since, until)
    if all_sessions and session is not None:
        raise UsageError("name a session or ask for all, not both")
    if all_sessions:
        ids, files = _select_many(root, project, period)
        agent_id = None
    else:
        root, file = find_rereadable(root, session, project)
        files = transcripts_for(root, file)
        ids, agent_id = {file.session_id}, file.subagent
    changed = []
    histories = gather_with(root, files, _read_counted)
    for history in histories.values():
        touches = [
            touch
            for touch in history
            if touch.session_id in ids
            and agent_id in (None, touch.agent_id)
            and (touch.timestamp or None) in period
        ]
        if any(touch.is_change and not touch.is_plan for touch in touches):
            changed.append(_summed_up(touches))
    if not (changed or all_sessions or agent_id):
        point_to_originals(root, histories, file.session_id)
    changed.sort(key=lambda file: file.path)
    return sorted(changed, key=lambda file: file.modified or "", reverse=True)


def _select_many(
    root: Root, project: ProjectName, period: Period
) -> tuple[set[str], list[Transcript]]:
    """The ids of the sessions in scope, and the transcripts to read for them."""
    selection = select_all(root, project)
    files = transcripts_of([*selection.sessions, *originals_outside(root, selection)])
    if is_large(files):
        files = [file for file in files if could_be_from(file, period.since)]
    return {session.main.session_id for session in selection.sessions}, files


def _summed_up(touches: list[Touch]) -> ChangedFile:
    changes = [touch for touch in touches if touch.is_change]
    action: Action = "created" if changes[0].creates else "modified"
    return ChangedFile(
        path=changes[-1].path,
        action="deleted" if touches[-1].is_absence else action,
        edits=len(changes),
        lines_added=sum(touch.lines_added for touch in changes),
        lines_removed=sum(touch.lines_removed for touch in changes),
        modified=changes[-1].timestamp or None,
        session_id=changes[-1].session_id,
    )


def _read_counted(file: Transcript) -> tuple[list[Touch], list[Damage]]:
    """Read a transcript's touches with their lines counted, and without their bulky texts."""
    touches, damage = read_touches(Wanted(reads=False), file)
    for touch in touches:
        touch.lines_added, touch.lines_removed = lines_changed(touch)
        touch.text, touch.original, touch.replacements, touch.hunks = None, None, [], []
    return touches, damage
