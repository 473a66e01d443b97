"""Checking a root for what is damaged, stuck or about to be deleted. It changes nothing."""

from claudefs.model.upkeep import Finding


def error(check: str, path: str, text: str, advice: str, line: int | None = None) -> Finding:
    return Finding(severity="error", check=check, path=path, line=line, text=text, advice=advice)


def note(check: str, path: str, text: str, advice: str, line: int | None = None) -> Finding:
    return Finding(severity="note", check=check, path=path, line=line, text=text, advice=advice)


def and_more(count: int) -> str:
    """The ending of a finding that names only the first of `count` cases."""
    return f" (and {count - 1} more)" if count > 1 else ""
