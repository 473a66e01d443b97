"""The `Activity` of transcripts: from the cache, and from what they have gained since."""

from claudefs import codec
from claudefs.disk import lines
from claudefs.root import Root, layout_holding
from claudefs.scan.cache import Cache
from claudefs.scan.stamps import has_grown_from, stamp_of, will_show_change
from claudefs.transcript.activity import Activity
from claudefs.transcript.file import Transcript, reporting
from claudefs.transcript.summary import checksum_edges


def activities(cache: Cache, root: Root, files: list[Transcript]) -> dict[Transcript, Activity]:
    """The activity of each file that can be read."""
    found, entries = {}, []
    kept = cache.load("activity", [file.path for file in files])
    for file in files:
        is_storable = layout_holding(root, file.path) and not file.inline_agent
        stamp, blob = kept.get(file.path, ("", b"")) if is_storable else ("", b"")
        is_sure = will_show_change(file.ctime_ns)
        with reporting(file.path, root.on_damage):
            if stamp == stamp_of(file):
                activity = Activity(**codec.loads_ours(blob))
            else:
                activity = _to_last_line(file, blob if has_grown_from(file, stamp) else None)
                if is_storable and is_sure:
                    entries.append((file.path, stamp_of(file), codec.dumps(vars(activity))))
            _read_on(activity, file, file.size)  # a last line without its end is never stored
            found[file] = activity
    cache.store([(path, stamp, {"activity": blob}) for path, stamp, blob in entries])
    return found


def _to_last_line(file: Transcript, earlier: bytes | None) -> Activity:
    """The activity of a file's whole lines, given that of the same file when it was shorter."""
    activity = Activity(is_sidechain=file.opening.is_sidechain)
    with file.open() as opened:
        if earlier:
            known = Activity(**codec.loads_ours(earlier))
            is_its_start = known.edges == checksum_edges(opened, known.offset)
            if is_its_start and known.is_sidechain == activity.is_sidechain:
                activity = known
        end = lines.line_start(opened.file, file.size)
        _read_on(activity, file, end)
        activity.edges = checksum_edges(opened, end)
    return activity


def _read_on(activity: Activity, file: Transcript, end: int) -> None:
    if activity.offset < end:
        from claudefs.transcript.activity_fold import ActivityFold  # deferred: it costs over 5 ms

        ActivityFold(activity, file).run(end)
