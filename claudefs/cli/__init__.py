"""The command line: it turns arguments into library calls, and results into output.

A command imports the library within its function. Help and Tab load command modules without
running them, and the library would add 30 ms and more to each of those.
"""

# The exit statuses other than success.
NO = 1
BAD_USAGE = 2
FAILED = 3
TIMED_OUT = 124
