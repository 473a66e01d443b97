"""The two severities. An error makes `doctor` exit 1."""

from functools import partial

from claudefs.model.upkeep import Finding

note, error = partial(Finding, severity="note"), partial(Finding, severity="error")
