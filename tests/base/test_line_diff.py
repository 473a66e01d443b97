"""Comparing and merging lists of lines."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from claudefs.base.line_diff import Change, changes_between, merged

lines = st.lists(st.sampled_from("abcdefg"), max_size=30)


@given(lines, lines)
def test_the_changes_turn_the_old_lines_into_the_new(old, new):
    result = list(old)
    for start, end, added in reversed(changes_between(old, new)):
        result[start:end] = added
    assert result == new


@given(lines, lines)
def test_a_change_on_one_side_or_alike_on_both_is_merged(base, new):
    assert merged(base, new, base) == merged(base, base, new) == merged(base, new, new) == new


@pytest.mark.parametrize(
    ("one", "other", "expected"),
    [("aXc", "abY", "aXY"), ("aXc", "aYc", None), ("aXbc", "aYbc", None), ("c", "aXbc", None)],
)
def test_changes_are_merged_unless_they_overlap(one, other, expected):
    assert merged(list("abc"), list(one), list(other)) == (expected and list(expected))


@pytest.mark.parametrize("distinct", [1, 7, 20_000])
def test_a_long_text_in_which_every_other_line_changes_keeps_the_others(distinct):
    old, new = (
        [line for number in range(20_000) for line in (f"id {number % distinct}", word)]
        for word in ("old", "new")
    )
    assert changes_between(old, new) == [Change(n, n + 1, ["new"]) for n in range(1, 40_000, 2)]
