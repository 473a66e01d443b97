"""Letting transcripts answer from the cache, where that is quicker than looking in them."""

from claudefs.root import Root
from claudefs.transcript.file import WORTH_RECALLING, Transcript


def recall(root: Root, files: list[Transcript]) -> None:
    """Give the files what the cache knows of them. No answer changes, and no file is folded."""
    unknown = [file for file in files if file.summary is None and not file.seems_unmoved]
    if root.cache and sum(file.size for file in unknown) > WORTH_RECALLING:
        from claudefs.scan.scanner import Scanner  # 12 ms

        with Scanner(root) as scanner:
            scanner.recall(unknown)
