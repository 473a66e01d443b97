"""Replacing secrets in text, as far as their looks give them away.

`redactor` replaces what `finder` finds. The finder asks `keys`, `assignments`, `logins` and
`homes`, each of which knows one way to tell a secret.
"""

from claudefs.redaction.redactor import Redactor, as_redactor

__all__ = ["Redactor", "as_redactor"]
