"""Carrying a project's history to its directory's new place.

A move is planned from what lies in the root, and its steps are ordered so that whatever is left
after any of them plans the rest.
"""
