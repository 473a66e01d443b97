"""The files that sessions changed."""

from claudefs.errors import UsageError
from claudefs.index.index import Index
from claudefs.model.arguments import SessionName, Time
from claudefs.model.files import Action, ChangedFile
from claudefs.recovery.gather import histories_of, point_to_originals
from claudefs.root import RootOrPath, as_roots
from claudefs.sessions.files import transcripts_of
from claudefs.sessions.resolve import find_rereadable
from claudefs.sessions.scope import ProjectName
from claudefs.sessions.selection import originals_outside, select_all, select_around
from claudefs.times import Period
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
    with Index(root) as index:
        if all_sessions:
            selection = select_all(root, project)
            ids, agent_id = {session.main.session_id for session in selection.sessions}, None
        else:
            index.root, file = find_rereadable(root, session, project)
            selection = select_around(root, file)
            ids, agent_id = {file.session_id}, file.subagent
        files = transcripts_of(selection.sessions)
        index.report_damage(files)
        histories = histories_of(root, index.touches(files + originals_outside(index, selection)))
    changed = []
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
