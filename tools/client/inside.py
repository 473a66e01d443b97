"""Run, as PID 1 of the sandbox, the job that `Sandbox.run` passes on standard input."""

import fcntl
import pickle
import socket
import struct
import sys

from tools.client.sandbox import exit_status

_SIOCSIFFLAGS, _IFF_UP = 0x8914, 1


def main() -> int:
    job, sandbox = pickle.load(sys.stdin.buffer)
    with socket.socket() as handle:  # `ip link set lo up`, without needing iproute2
        fcntl.ioctl(handle, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))
    return int(job(sandbox))


if __name__ == "__main__":
    sys.exit(exit_status(main))
