"""The manual shows what claudefs really prints, and its links lead somewhere.

After a change to the output, renew the examples and read the diff:

    CLAUDEFS_TESTS_RENEW=1 pytest tests/project/test_manual.py
"""

import os
import re

import pytest
from support.drive import REPO
from support.examples import with_real_output
from support.posix_only import needs_posix

PAGES = [REPO / "README.md", *sorted(REPO.glob("docs/*.md"))]
# These are not about using a command on a root.
WITHOUT_EXAMPLES = {"architecture", "commands", "install", "performance"}
MANUAL = [page for page in PAGES if page.stem not in WITHOUT_EXAMPLES]
CORE_COMMANDS = (
    "sessions",
    "tail",
    "tasks",
    "inbox send",
    "todos",
    "plans",
    "encode-path",
    "watch",
)


def for_each_of(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.stem)


def text_of(page):
    return page.read_text(encoding="utf-8")


def prose_of(page):
    return re.sub(r"^```.*?^```$", "", text_of(page), flags=re.DOTALL | re.MULTILINE)


def links_in(page):
    """The file and the anchor of each link within the project."""
    for target in re.findall(r"\]\((?!https?:)([^)]+)\)", prose_of(page)):
        path, _, anchor = target.partition("#")
        yield (page.parent / path).resolve() if path else page, anchor


def anchors_in(page):
    """The names that GitHub gives to the headings."""
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@needs_posix("the paths and pipes of the examples")
@for_each_of(MANUAL)
def test_each_example_shows_what_is_really_printed(page, scratch):
    real = with_real_output(text_of(page), scratch)
    if os.environ.get("CLAUDEFS_TESTS_RENEW"):
        page.write_text(real, encoding="utf-8")
    assert text_of(page) == real, "renew the examples with CLAUDEFS_TESTS_RENEW=1"


@for_each_of(MANUAL[1:])
def test_a_page_shows_an_example_with_output_before_its_first_section(page):
    opening = text_of(page).partition("\n## ")[0]
    assert re.search(r"^(\$ claudefs|>>>) .*\n(\.\.\..*\n)*[^$>.`]", opening, re.MULTILINE)


@pytest.mark.parametrize("command", CORE_COMMANDS)
def test_the_readme_shows_each_core_command_at_work(command):
    assert re.search(rf"^\$ claudefs {command}\b.*\n[^$`]", text_of(PAGES[0]), re.MULTILINE)


@for_each_of(PAGES)
def test_each_link_leads_to_a_file_and_a_heading(page):
    for path, anchor in links_in(page):
        assert path.exists()
        assert not anchor or anchor in anchors_in(path)


def test_the_readme_leads_to_every_page():
    readme, *others = PAGES
    assert set(others) - {path for path, _ in links_in(readme)} == set()
