"""Hiding secrets and home directories.

`redactor` replaces what `finder` finds. The main rule is in `nearby`: a value is a secret if it
looks like one (`values`) and a keyword (`names`) stands near it. `shapes` has the secrets that
need no such word, and `homes` the home directories.
"""

from claudefs.redaction.redactor import Redactor, as_redactor

__all__ = ["Redactor", "as_redactor"]
