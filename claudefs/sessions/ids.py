"""Naming a session that may be running without a transcript."""

from claudefs.errors import UsageError
from claudefs.model.arguments import SessionHandle, SessionName
from claudefs.root import Root
from claudefs.sessions.by_time import newest_by_default
from claudefs.sessions.resolve import NotGivenError, find_session_id
from claudefs.sessions.running import registrations, running_as
from claudefs.sessions.scope import ProjectName


def session_id_of(root: Root, name: SessionName | None, project: ProjectName) -> str:
    """The id that a SESSION names. One that has just started is registered, but has no file."""
    if isinstance(name, SessionHandle):
        return name.id
    if name is None:
        return newest_by_default(root, project, strictly_here=True).session_id
    if any(found.session_id == name for found in registrations(root)):
        return name
    try:
        return find_session_id(root, name, project, given_only=True)
    except UsageError as error:
        if running := running_as(root, name):
            return running
        if not isinstance(error, NotGivenError):
            raise
    return find_session_id(root, name, project)
