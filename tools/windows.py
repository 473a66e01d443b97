"""Run a Windows CPython under Wine, with the arguments given: `python -m tools.windows -m pytest`.

The first run sets it up in .cache/windows. That needs x86_64 Linux with Wine, binutils,
micromamba and uv. Delete the folder to set it up anew.
"""

import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

REPO = Path(__file__).resolve().parents[1]
FOLDER = (REPO / ".cache/windows").resolve()
PYTHON = FOLDER / "python"
PYTHON_VERSION = "3.11"  # later ones call CopyFile2, which Wine 8 lacks
SETUP_FAILED = 2

# Wheels that are built from Rust take random bytes from a library that Wine 8 lacks. This one
# has no code, and only forwards the call to an older function that does the same.
_RANDOM_BYTES = """LIBRARY bcryptprimitives.dll
EXPORTS
    ProcessPrng = advapi32.SystemFunction036
"""


def main(arguments: list[str]) -> int:
    try:
        _install_python()
        _install_packages()
        _start_wine()
        return _run_python(arguments)
    except (OSError, subprocess.CalledProcessError) as error:
        print(f"Windows Python cannot be set up: {error}", file=sys.stderr)
        return SETUP_FAILED


def _install_python() -> None:
    shim = PYTHON / "bcryptprimitives.dll"
    if shim.exists():  # it is made last
        return
    shutil.rmtree(PYTHON, ignore_errors=True)
    downloads = FOLDER / "downloads"
    _call("micromamba", "create", "--quiet", "--yes", "--root-prefix", downloads,
          "--prefix", PYTHON, "--platform", "win-64", "--override-channels",
          "--channel", "conda-forge", f"python={PYTHON_VERSION}")  # fmt: skip
    shutil.rmtree(downloads)
    shutil.rmtree(PYTHON / "lib", ignore_errors=True)  # Windows could take it for Lib
    exports = FOLDER / "random.def"
    exports.write_text(_RANDOM_BYTES)
    _call("ld", "-m", "i386pep", "--shared", "--entry", "0", "--output", shim, exports)


def _install_packages() -> None:
    """Install what pyproject.toml names. Unlike pip, uv judges markers by the target's system."""
    project, installed = REPO / "pyproject.toml", PYTHON / "pyproject.toml"
    if installed.exists() and installed.read_bytes() == project.read_bytes():
        return
    _call("uv", "pip", "install", "--quiet", "--no-cache", "--python", sys.executable,
          "--python-platform", "windows", "--python-version", PYTHON_VERSION,
          "--only-binary", ":all:", "--target", PYTHON / "Lib/site-packages",
          "--requirements", project, "--extra", "test")  # fmt: skip
    shutil.copyfile(project, installed)


def _start_wine() -> None:
    """Start Wine's services apart from our pipes, which they would hold open."""
    is_new = not (FOLDER / "wine").exists()
    (FOLDER / "home").mkdir(exist_ok=True)
    words = ["winecfg", "-v", "win10"] if is_new else ["cmd", "/c", "exit"]
    subprocess.run(
        [_find("wine"), *words],
        env=_environment(),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        check=True,
    )


def _run_python(arguments: list[str]) -> int:
    """Run it without input. Its output comes through a pipe, as it cannot start on a Unix file."""
    with subprocess.Popen(
        [_find("wine"), PYTHON / "python.exe", *arguments],
        env=_environment(),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        bufsize=0,
    ) as python:
        assert python.stdin and python.stdout
        python.stdin.close()
        while output := python.stdout.read(4096):
            sys.stdout.buffer.write(output)
            sys.stdout.buffer.flush()
    return python.returncode


def _environment() -> dict[str, str]:
    """Nothing of the user's reaches Windows, except the switches of the tests."""
    switches = {name: value for name, value in os.environ.items() if "CLAUDEFS_TESTS" in name}
    return {
        **switches,
        "PATH": os.pathsep.join([os.path.dirname(_find("wine")), os.defpath]),
        "LANG": "C.UTF-8",
        "HOME": str(FOLDER / "home"),
        "PYTHONPATH": f"Z:{REPO}",  # Wine shows the Unix tree as the drive Z:
        "PYTHONPYCACHEPREFIX": r"C:\bytecode",
        "WINEPREFIX": str(FOLDER / "wine"),
        "WINEPATH": f"Z:{PYTHON / 'Library/bin'}",
        "WINEDEBUG": "-all",
        # No offers to download .NET or a browser, no desktop entries, and no debugger window.
        "WINEDLLOVERRIDES": "mscoree,mshtml,winemenubuilder.exe,winedbg.exe=",
    }


def _find(program: str) -> str:
    path = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
    found = shutil.which(program, path=path)
    if not found:
        raise FileNotFoundError(f"{program} is not installed")
    return found


def _call(program: str, *arguments: str | Path) -> None:
    subprocess.run([_find(program), *arguments], check=True)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
