"""The real Claude Code client, in a sandbox, against a mock of its API.

`compat` checks claudefs against a running client, and `capture` turns a scripted run into fixtures.
Both need Linux, npm, util-linux, and root or unprivileged user namespaces.
"""
