"""Listing tasks, from their files and from the transcripts."""

from claudefs.errors import unknown_name
from claudefs.model.work import Task
from claudefs.root import Root
from claudefs.sessions.scope import ProjectName
from claudefs.tasks.files import is_hidden, read_list, settled
from claudefs.tasks.lists import find_list, list_names, lists_within


def list_tasks(
    root: Root,
    task_list: str | None = None,
    *,
    project: ProjectName = None,
    history: bool = False,
    include_hidden: bool = False,
) -> list[Task]:
    """The tasks of one list or of all, in order. Hidden are deleted and internal ones.

    With `history`, tasks whose files are gone are rebuilt from the transcripts.
    """
    remembered: dict[str, dict[str, Task]] = {}
    if history:
        from claudefs.tasks.history import remembered_tasks

        remembered = remembered_tasks(root, project if task_list is None else None)
    if task_list is not None:
        names = {find_list(root, task_list, project, remembered)}
    else:
        names = set(list_names(root))
        names = (names if project is None else names & lists_within(root, project)) | {*remembered}
    tasks: list[Task] = []
    for name in sorted(names):
        held = {task.id: task for task in read_list(root, name)}
        tasks += settled({**remembered.get(name, {}), **held}.values())
    return [task for task in tasks if include_hidden or not is_hidden(task)]


def show_task(
    root: Root, task_list: str, task_id: str, project: ProjectName, history: bool
) -> Task:
    tasks = list_tasks(root, task_list, project=project, history=history, include_hidden=True)
    for task in tasks:
        if task.id == task_id.removeprefix("#"):
            return task
    advice = "" if history else "--history also knows finished ones"
    raise unknown_name(f"task of {task_list}", task_id, (task.id for task in tasks), advice)
