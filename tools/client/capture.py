"""Record fixtures from a Claude Code client, and show how its files' shapes have changed.

The client is a private copy from npm, in a sandbox with no network, and talks to a local mock.
Exit status: 0 the fixtures are written, 2 the client could not be brought through the scenario.
"""

import argparse
import shutil
import sys
from functools import partial
from pathlib import Path

from tools.client.recording import scenario
from tools.client.recording.files import Files, kind_of, paths_under, read_files, write_files
from tools.client.recording.normalise import normalise
from tools.client.recording.scrub import scrub
from tools.client.recording.shapes import differences, shapes_of
from tools.client.sandbox import REPO, SetupError, add_cache_option, exit_status, new_sandbox
from tools.client.versions import exact_version, is_version, version_key

FIXTURES = REPO / "fixtures"


def capture(version: str, output: Path, cache: Path) -> int:
    """Run the scenario on one client version, and write its cleaned files to `output`."""
    check_replaceable(output)
    with new_sandbox(version, cache) as sandbox:
        if sandbox.run(scenario.record):
            raise SetupError("the scenario did not finish, so nothing is written")
        recorded = read_files(scenario.recorded_config(sandbox))
        scrubbed = scrub(recorded, scenario.scenario_texts(sandbox))
        files = normalise(scrubbed, str(sandbox.home))
        left_out = [path for path in paths_under(sandbox.config) if not kind_of(path)]
    if output.exists():
        shutil.rmtree(output)
    write_files(output, files)
    size = sum(len(text.encode()) for text in files.values())
    print(f"Wrote {len(files)} files, {size // 1000} kB, to {output}")
    # A new kind of file shows here first, since only the known kinds are compared.
    print("Left out:", " ".join(sorted({_path_pattern(path) for path in left_out})))
    _print_differences(files, baseline(FIXTURES, version))
    return 0


def check_replaceable(output: Path) -> None:
    """Refuse to replace anything but an earlier capture, such as a real config directory."""
    if foreign := [path for path in paths_under(output) if not kind_of(path)]:
        raise SetupError(f"{output} is not a capture, since it holds {foreign[0]}")


def baseline(fixtures: Path, version: str) -> Path | None:
    """Return the fixtures of the newest earlier version, to compare a capture with.

    Scripted fixtures are preferred, since they come from the same scenario.
    """
    for parent in (fixtures / "scripted", fixtures):
        names = [folder.name for folder in parent.glob("*") if is_version(folder.name)]
        if earlier := [name for name in names if version_key(name) < version_key(version)]:
            return parent / max(earlier, key=version_key)
    return None


def _path_pattern(path: str) -> str:
    """Return a glob for a path, without the parts that differ from run to run."""
    folder, _, rest = path.partition("/")
    if not rest:
        return folder
    extension = Path(rest).suffix
    if not extension.removeprefix(".").isalpha():  # a random or numbered suffix
        extension = ""
    return f"{folder}/**/*{extension}"


def _print_differences(files: Files, earlier: Path | None) -> None:
    if earlier is None:
        print("There is no earlier version to compare with.")
        return
    lines = list(differences(shapes_of(read_files(earlier)), shapes_of(files)))
    print(f"Shapes, against {earlier.relative_to(REPO)}:")
    print("\n".join(lines) or "the same")


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tools.client.capture", description=__doc__)
    parser.add_argument("version", type=exact_version, metavar="VERSION")
    parser.add_argument(
        "--output",
        type=Path,
        metavar="DIR",
        help="the config directory to write (default: fixtures/scripted/VERSION)",
    )
    add_cache_option(parser)
    args = parser.parse_args()
    output = args.output or FIXTURES / "scripted" / args.version
    return exit_status(partial(capture, args.version, output, args.cache))


if __name__ == "__main__":
    sys.exit(main())
