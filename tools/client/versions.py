"""The client's version numbers."""

import argparse
import re


def is_version(text: str) -> bool:
    return re.fullmatch(r"[0-9]+\.[0-9]+\.[0-9]+", text) is not None


def version_key(version: str) -> list[int]:
    """Return a key that sorts versions by their numbers."""
    return [int(part) for part in version.split(".")]


def exact_version(text: str) -> str:
    """Accept only an exact version as an argument, since a range or a tag changes over time."""
    if not is_version(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not an exact version, such as 2.1.358")
    return text
