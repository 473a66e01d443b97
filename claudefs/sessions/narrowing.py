"""What every listing can do with its records: keep a period, sort, take the first, and redact."""

from collections.abc import Callable, Iterable
from dataclasses import fields
from typing import Any, TypeVar, get_args

from claudefs.base.errors import UsageError, unknown_name
from claudefs.base.times import Period
from claudefs.model import Timestamp, keys_of
from claudefs.model.arguments import Time, as_list
from claudefs.redaction import Redactor, as_redactor

_Record = TypeVar("_Record")


class Narrowing:
    """The keywords that all listings share. Making one checks them, before any work is done.

    A record's time is its attribute `dated`. If it also has one for when it `began`, it was active
    in between. Without `dated`, the listing applies `period` itself.
    """

    def __init__(
        self,
        record: type,
        dated: str | None = None,
        began: str | None = None,
        /,
        *,
        since: Time | None = None,
        until: Time | None = None,
        on: Time | Iterable[Time] | None = None,
        sort: str | None = None,
        reverse: bool = False,
        limit: int | None = None,
        redact: bool | Redactor = False,
    ) -> None:
        if sort is not None and sort not in keys_of(record):
            raise unknown_name("key", sort, keys_of(record), "`claudefs schema` has all")
        if limit is not None and limit < 0:
            raise UsageError(f"the limit is {limit}; it must be zero or more")
        self.period = Period(since, until, on=as_list(on))
        self.sort, self.reverse, self.limit = sort, reverse, limit
        self.redactor = as_redactor(redact)
        self._record, self._dated, self._began = record, dated, began

    @property
    def limit_unsorted(self) -> int | None:
        """How many records a listing need make, if they stay in its own order."""
        return None if self.sort or self.reverse else self.limit

    def of(self, records: Iterable[_Record]) -> list[_Record]:
        """The records that are wanted, in the order that is wanted."""
        return self.redacted(self.chosen(records))

    def chosen(self, records: Iterable[_Record]) -> list[_Record]:
        kept, unknown = list(filter(self._is_in_period, records)), []
        if self.sort:
            value, is_falling = self._order()
            unknown = [record for record in kept if value(record) is None]  # last either way
            kept = [record for record in kept if value(record) is not None]
            is_text = bool(kept) and type(value(kept[0])) is tuple
            kept.sort(key=value, reverse=is_falling or not is_text)
        return [*(reversed(kept) if self.reverse else kept), *unknown][: self.limit]

    def redacted(self, records: list[_Record]) -> list[_Record]:
        return self.redactor.records(records) if self.redactor else records

    def _is_in_period(self, record: object) -> bool:
        if not self._dated:
            return True
        last = getattr(record, self._dated)
        return self.period.holds_span(getattr(record, self._began or self._dated) or last, last)

    def _order(self) -> tuple[Callable[[object], Any], bool]:
        """What to sort by, and whether it is a time. Text alone is sorted upward."""
        field = next(each for each in fields(self._record) if each.name.rstrip("_") == self.sort)

        def value(record: object) -> Any:
            found = getattr(record, field.name)
            if type(found) is str:  # an id such as 10 comes after 9
                return len(found) if found.isdecimal() else 1 << 30, found.casefold()
            if type(found) is dict and all(type(each) is int for each in found.values()):
                return sum(found.values())  # such as the calls of each tool
            return len(found) if type(found) in (list, dict) else found

        return value, Timestamp in (field.type, *get_args(field.type))
