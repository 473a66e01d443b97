"""Listing sessions, by any of their keys and by what they made."""

import os
from collections.abc import Iterable
from datetime import date, datetime

from claudefs.base.errors import unknown_name
from claudefs.base.root import RootOrPath, as_roots
from claudefs.index.index import Index
from claudefs.model import keys_of
from claudefs.model.arguments import Names, as_list, as_names
from claudefs.model.sessions import Session, SessionDetails
from claudefs.redaction import Redactor
from claudefs.sessions.files import project_folders, transcripts_of
from claudefs.sessions.listing import Listing
from claudefs.sessions.narrowing import Narrowing
from claudefs.sessions.scope import ProjectName, Scope


def list_sessions(
    root: RootOrPath,
    *,
    project: ProjectName = None,
    since: str | datetime | None = None,
    until: str | datetime | None = None,
    branch: Names | None = None,
    limit: int | None = None,
    include_hidden: bool = False,
    on: str | date | Iterable[str | date] | None = None,
    sort: str = "modified",
    reverse: bool = False,
    measure: bool = True,
    redact: bool | Redactor = False,
    file: str | os.PathLike[str] | Iterable[str | os.PathLike[str]] | None = None,
    commit: Names | None = None,
    pr: int | str | Iterable[int | str] | None = None,
    fields: Names = (),
) -> list[Session]:
    """Sessions, the newest first, or in the order of the key `sort`.

    `sort` and `fields` may name keys of `SessionDetails`, which each session then gains as
    attributes. `on` keeps those with a message on those local days. `file`, `commit` and `pr` keep
    those that changed or made one of these. Without `measure`, `disk_size` may be None, which saves
    a look into each session's folders. Hidden are sidechains, files without a conversation,
    transcripts that the client set aside, and sync tools' conflict copies.
    """
    root, scope, keys = as_roots(root), Scope(project), set(as_names(fields))
    narrowing = Narrowing(
        SessionDetails, since=since, until=until, on=on, sort=sort, reverse=reverse, limit=limit,
        redact=redact,
    )  # fmt: skip
    if unknown := keys.difference(keys_of(SessionDetails)):
        raise unknown_name("key", min(unknown), keys_of(SessionDetails))
    sought, authors = (as_list(file), as_list(commit), as_list(pr)), None
    if any(sought):
        from claudefs.details.authors import Authors

        authors = Authors(*sought)

    def add(sessions: list[Session], keys: set[str]) -> None:
        if "disk_size" in keys:
            listing.measure(sessions)
        if further := keys.difference(keys_of(Session)):
            from claudefs.details.show import add_details

            add_details(root, index, listing, sessions, further, narrowing.redactor)

    with Index(root) as index:
        listing = Listing(index, project_folders(root))
        sessions = listing.newest(
            scope,
            narrowing.period,
            branches=as_names(branch),
            ids=authors.among(index, transcripts_of(listing.sessions)) if authors else None,
            include_hidden=include_hidden,
            enough=limit if sort == "modified" and not reverse else None,
        )
        add(sessions, {sort})
        sessions = narrowing.chosen(sessions)
        add(sessions, (keys | {"disk_size"} if measure else keys) - {sort})
    return listing.redacted(sessions, narrowing.redactor)
