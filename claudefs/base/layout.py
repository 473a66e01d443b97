"""Where each kind of file lies under a root, and what a transcript's name says of it.

No other module spells these names.

The client sets transcripts aside under a longer name, and sync tools and file managers do the
same with a file that was changed in two places.
"""

import os
import re

PROJECTS = "projects"
BACKUPS = "file-history"
TRANSCRIPT_SUFFIX = ".jsonl"
AGENT_PREFIX = "agent-"
EARLIER = "~"  # stands between a name and the number of an earlier plan or list of that name
GENERATED_PREFIX = "session-"  # of a team or a task list that is named after its session
INBOXES = "inboxes"  # in a team's folder
SETTINGS = "settings.json"
LOCAL_SETTINGS = "settings.local.json"
OWN_LOCK = ".claudefs-lock"  # on Windows, in a folder while one of our processes has locked it

# In a project's folder.
SESSIONS_INDEX = "sessions-index.json"
MEMORY = "memory"

# In a session's own folder, which lies beside its transcript and is named by its id.
SUBAGENTS = "subagents"
TOOL_RESULTS = "tool-results"
CUSTOM_TITLE = "custom-title.json"

# In an archive, which is a root too.
ARCHIVE_MARKER = "claudefs-archive.json"
SUPERSEDED = "superseded"

UUID = "-".join(f"[0-9a-fA-F]{{{length}}}" for length in (8, 4, 4, 4, 12))
_UUID_LENGTH = 36
# These patterns are compiled only when an unusual name is met.
_AFTER_SUFFIX = r"(.+)\.jsonl\.(?:superseded-|conflict).*"  # the client's mark, and rclone's
_SURE = (
    r"(?i)(.+?)(?:\.orphaned-|\.sync-conflict-|_conflict-[0-9]| ?\([^(]*conflict).*",
    # No id holds a space, a dot or a bracket: `ID 2`, `ID (1)`, `ID - Copy`, `ID.Conflict`.
    rf"({UUID}|{AGENT_PREFIX}[\w-]*[0-9a-f]{{6}})[ .(\[].*",
    rf"Copy (?:\([0-9]+\) )?of ({UUID}|{AGENT_PREFIX}[\w-]+)",
)
# OneDrive adds the computer's name, which looks like the rest of any other name.
_LIKELY = rf"({UUID}|{AGENT_PREFIX}[\w-]*?[0-9a-f]{{6}})[-_].+"


class Layout:
    """The paths under one root. None of them need exist.

    An archive's older versions are laid out as a root is, and count as `part_of` the archive.
    """

    def __init__(self, root: str, *, part_of: str | None = None) -> None:
        self.path, self.root = root, part_of or root
        self.projects = os.path.join(root, PROJECTS)
        self.teams = os.path.join(root, "teams")
        self.tasks = os.path.join(root, "tasks")
        self.todos = os.path.join(root, "todos")
        self.plans = os.path.join(root, "plans")
        self.registrations = os.path.join(root, "sessions")
        self.history = os.path.join(root, "history.jsonl")
        self.moves = os.path.join(root, "claudefs-moves.json")  # what undoing a move must leave
        self.settings = os.path.join(root, SETTINGS)
        self.managed_settings = os.path.join(root, "remote-settings.json")  # an organisation's
        self.backups = os.path.join(root, BACKUPS)
        # The folders whose entries are named after sessions, each with what stands before the id.
        others = ("debug", "session-env", "image-cache", "uploads")
        self.stores = dict.fromkeys((self.backups, self.tasks, self.todos), "")
        self.stores |= {os.path.join(root, name): "" for name in others}
        self.stores[os.path.join(root, "telemetry")] = "1p_failed_events."
        self.stores[root] = "security_warnings_state_"  # an official plugin writes these
        self.removing = os.path.join(root, "claudefs-removing")  # while `sessions rm` is at work

    def project_folder(self, folder: str) -> str:
        return os.path.join(self.projects, folder)

    def removal_note(self, session_id: str) -> str:
        """The file which says that a session's removal has begun, and is not finished."""
        return os.path.join(self.removing, f"{session_id}.json")

    def holds_transcript(self, path: str) -> bool:
        return path.startswith(self.projects + os.sep)

    def team_folder(self, folder: str) -> str:
        return os.path.join(self.teams, folder)

    def team_config(self, folder: str) -> str:
        return os.path.join(self.teams, folder, "config.json")

    def inboxes(self, folder: str) -> str:
        return os.path.join(self.teams, folder, INBOXES)

    def inbox(self, folder: str, agent: str) -> str:
        return os.path.join(self.inboxes(folder), f"{agent}.json")

    def task_list(self, name: str) -> str:
        return os.path.join(self.tasks, name)

    def task(self, name: str, task_id: str) -> str:
        return os.path.join(self.tasks, name, f"{task_id}.json")

    def task_list_anchor(self, name: str) -> str:
        """The permanent file whose lock, `.lock.lock`, stands for the whole list."""
        return os.path.join(self.tasks, name, ".lock")

    def high_water_mark(self, name: str) -> str:
        return os.path.join(self.tasks, name, ".highwatermark")


def project_settings(project: str) -> list[str]:
    """The settings files in a project's own directory. The first overrides the second."""
    return [os.path.join(project, ".claude", name) for name in (LOCAL_SETTINGS, SETTINGS)]


def sidecar_of(agent_transcript: str) -> str:
    """The file that says who a subagent is."""
    return agent_transcript.removesuffix(TRANSCRIPT_SUFFIX) + ".meta.json"


def generated_name(session_id: str) -> str:
    """Return what current clients call the team, and the task list, that a session leads."""
    return GENERATED_PREFIX + session_id[:8]


def is_transcript_name(name: str) -> bool:
    if name.endswith(TRANSCRIPT_SUFFIX):
        return True
    return TRANSCRIPT_SUFFIX in name and re.fullmatch(_AFTER_SUFFIX, name) is not None


def is_set_aside(name: str) -> bool:
    """Whether a copy's name is one that the client gives to a transcript that it hides."""
    return ".orphaned-" in name or ".superseded-" in name


def original_name(path: str) -> str | None:
    """Of a copy of a transcript or of a session's folder: its original's name, without a suffix."""
    name = path.rpartition(os.sep)[2]
    if _has_no_mark(name.removesuffix(TRANSCRIPT_SUFFIX)):
        return None
    marked = re.fullmatch(_AFTER_SUFFIX, name)
    stem = marked[1] if marked else name.removesuffix(TRANSCRIPT_SUFFIX)
    original = stem
    for pattern in _SURE:  # a copy of a copy has several marks
        if match := re.fullmatch(pattern, original):
            original = match[1]
    match = re.fullmatch(_LIKELY, original)
    if match and os.path.exists(os.path.join(os.path.dirname(path), match[1] + TRANSCRIPT_SUFFIX)):
        original = match[1]
    return original if marked or original != stem else None


def _has_no_mark(stem: str) -> bool:
    """A quick test that no pattern for a copy's name can fit, which nearly every name passes."""
    if stem.startswith(AGENT_PREFIX):
        return stem.removeprefix(AGENT_PREFIX).isalnum()
    return len(stem) <= _UUID_LENGTH and stem.replace("-", "").isalnum()
