"""Record the demo's sample anew, from a sandboxed client. It needs Linux and npm."""

import argparse
import sys
from functools import partial

from tools.client.sandbox import add_cache_option, exit_status
from tools.demo.recorder import record

if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m tools.demo.record", description=__doc__)
    add_cache_option(parser)
    sys.exit(exit_status(partial(record, parser.parse_args().cache)))
