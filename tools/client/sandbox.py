"""Install a private copy of the client, and run it in namespaces with no network.

Every process in the namespaces ends when the job that they were made for ends.
"""

import argparse
import os
import pickle
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

REPO = Path(__file__).resolve().parents[2]
SETUP_FAILED = 2

# A read-only root with only the home writable, and no capabilities. The client keeps the caller's
# uid, and the home keeps its path, so that claudefs can follow the paths that the client writes.
# Its terminals and its /tmp are its own, so the socket of a tmux that the client starts is too.
_JAIL = r"""set -e
work=$1 client=$2 node=$3 directory=$4; shift 4
mount -t tmpfs none "$work/root"; cd "$work/root"
mkdir -p proc dev/pts tmp etc opt/client ".$work/home"
for d in usr bin sbin lib lib64; do
  if [ -L /$d ]; then cp -P /$d .; elif [ -d /$d ]; then mkdir $d; mount --bind -o ro /$d $d; fi
done
for d in null zero random urandom tty; do touch dev/$d; mount --bind /dev/$d dev/$d; done
mount -t devpts -o newinstance,ptmxmode=666 none dev/pts; ln -s pts/ptmx dev/ptmx
touch opt/node; mount --bind -o ro "$node" opt/node
mount --bind -o ro "$client" opt/client; mount --bind "$work/home" ".$work/home"
mount -t proc proc proc
echo "dev:x:0:0::$work/home:/bin/sh" > etc/passwd
exec chroot . setpriv --no-new-privs --bounding-set -all --inh-caps -all \
  env -C "$directory" "$@"
"""


class SetupError(Exception):
    """The client could not be installed, started or driven, so nothing was checked."""


@dataclass(frozen=True)
class Sandbox:
    """One version of the client, and a temporary home for it."""

    version: str
    npm_prefix: Path
    work: Path
    project_name: str = "shop"  # the directory in the home where the client starts

    @property
    def home(self) -> Path:
        return self.work / "home"

    @property
    def project(self) -> Path:
        return self.home / self.project_name

    @property
    def config(self) -> Path:
        return self.home / ".claude"

    def run(self, job: Callable[["Sandbox"], int]) -> int:
        """Call `job` as PID 1 of new network and PID namespaces; return its exit status.

        It is pickled, so it must come from a module other than `__main__`.
        """
        unshare = ["unshare", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]
        if os.geteuid() != 0:
            unshare.append("--map-root-user")
        env = {"PATH": os.environ["PATH"], "HOME": str(self.home), "LANG": "C.UTF-8"}
        if subprocess.run([*unshare, "true"], env=env).returncode:
            raise SetupError("cannot make namespaces; this needs root or user namespaces")
        command = [*unshare, sys.executable, "-m", "tools.client.inside"]
        done = subprocess.run(command, input=pickle.dumps((job, self)), env=env, cwd=REPO)
        return done.returncode

    def client_command(self) -> list[str]:
        """Return the command line that starts the client in its chroot jail."""
        node = shutil.which("node")
        if node is None:
            raise SetupError("node is not on PATH")
        binaries = self.npm_prefix.glob("node_modules/@anthropic-ai/claude-code-linux-*/claude")
        if binary := min(binaries, default=None):
            client = [f"/opt/client/{binary.relative_to(self.npm_prefix)}"]
        else:  # Older clients are scripts for node.
            client = ["/opt/node", "/opt/client/node_modules/@anthropic-ai/claude-code/cli.js"]
        jail = ["setsid", "-c", "unshare", "-m", "sh", "-c", _JAIL, "jail"]
        return [*jail, str(self.work), str(self.npm_prefix), node, str(self.project), *client]


@contextmanager
def new_sandbox(version: str, cache: Path) -> Iterator[Sandbox]:
    """Provide a sandbox for a client version, and delete its home afterwards."""
    if sys.platform != "linux":
        raise SetupError("the sandbox needs Linux")
    npm_prefix = _install(version, cache)
    with tempfile.TemporaryDirectory(prefix="claudefs-client-") as work:
        sandbox = Sandbox(version, npm_prefix, Path(work).resolve())
        for folder in (sandbox.work / "root", sandbox.project, sandbox.config):
            folder.mkdir(parents=True)
        yield sandbox


def _install(version: str, cache: Path) -> Path:
    """Install a client version from npm unless it is in the cache, and return its prefix."""
    prefix = cache.resolve() / f"v{version}"
    if not (prefix / "package-lock.json").exists():
        npm = ["npm", "install", "--ignore-scripts", "--no-audit", "--no-fund", "--prefix"]
        package = f"@anthropic-ai/claude-code@{version}"
        if subprocess.run([*npm, str(prefix), package], stdout=sys.stderr).returncode:
            raise SetupError(f"npm could not install {package}")
    return prefix


def add_cache_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--cache",
        type=Path,
        default=REPO / ".cache/clients",
        metavar="DIR",
        help="where the clients are installed (default: .cache/clients)",
    )


def exit_status(job: Callable[[], int]) -> int:
    """Return what `job` returns. If its set-up fails, print why and return SETUP_FAILED."""
    try:
        return job()
    except (SetupError, OSError) as error:
        print(f"set-up error: {error}", file=sys.stderr)
        return SETUP_FAILED
