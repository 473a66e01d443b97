"""The command line: it turns arguments into library calls, and results into output.

Help and Tab load command modules without running them. So a command calls the library through the
package `claudefs`, which imports a function when it is first used.
"""

# The exit statuses other than success.
NO = 1
BAD_USAGE = 2
FAILED = 3
TIMED_OUT = 124
