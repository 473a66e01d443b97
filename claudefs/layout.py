"""Where each kind of file lies under a root. No other module spells these names."""

import os

PROJECTS = "projects"
BACKUPS = "file-history"
TRANSCRIPT_SUFFIX = ".jsonl"
AGENT_PREFIX = "agent-"
GENERATED_PREFIX = "session-"  # of a team or a task list that is named after its session
INBOXES = "inboxes"  # in a team's folder
SETTINGS = "settings.json"
LOCAL_SETTINGS = "settings.local.json"
OWN_LOCK = ".claudefs-lock"  # on Windows, in a folder while one of our processes has locked it

# In a project's folder.
INDEX = "sessions-index.json"
MEMORY = "memory"

# In a session's own folder, which lies beside its transcript and is named by its id.
SUBAGENTS = "subagents"
TOOL_RESULTS = "tool-results"
CUSTOM_TITLE = "custom-title.json"

# In an archive, which is a root too.
ARCHIVE_MARKER = "claudefs-archive.json"
SUPERSEDED = "superseded"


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
        self.debug = os.path.join(root, "debug")
        self.session_env = os.path.join(root, "session-env")

    def project_folder(self, folder: str) -> str:
        return os.path.join(self.projects, folder)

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
