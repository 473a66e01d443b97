"""A tool call in one line: the command, the path, the pattern."""

from typing import Any

from claudefs.codec import as_id, as_object, as_objects, as_text, strings_in

_LONGEST = 300

# For each tool, the inputs that say most. Others give the first of `_TELLING` that they have.
_INPUTS = {
    "Grep": ("pattern", "path"),
    "Glob": ("pattern", "path"),
    "Agent": ("name", "description"),
    "Task": ("name", "description"),
    "TaskUpdate": ("taskId", "status", "owner", "subject"),
    "SendMessage": ("recipient", "summary"),
    "Skill": ("skill", "args"),
}
_TELLING = (
    "command", "file_path", "notebook_path", "url", "query", "pattern", "path", "subject",
    "team_name", "description", "plan", "prompt",
)  # fmt: skip
_LISTS = {"TodoWrite": ("todos", "content"), "AskUserQuestion": ("questions", "question")}


def one_line(text: str, longest: int) -> str:
    line = " ".join(text[: longest * 8].split())
    return line if len(line) <= longest else f"{line[: longest - 1].rstrip()}…"


def gist(tool: str | None, arguments: Any) -> str:
    inputs = as_object(arguments)
    if tool in _LISTS:
        items, name = _LISTS[tool]
        said = "; ".join(
            filter(None, (as_text(i.get(name)) for i in as_objects(inputs.get(items))))
        )
    else:
        said = " ".join(filter(None, (as_id(inputs.get(n)) for n in _INPUTS.get(tool or "", ()))))
    telling = (as_text(inputs.get(name)) for name in _TELLING)
    said = said or next(filter(None, telling), "") or next(strings_in(arguments), "")
    return one_line(said, _LONGEST)
