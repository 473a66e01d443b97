"""Carrying a project's history to its directory's new place.

A move is planned from the files in the root alone. Its steps are ordered so that, after an
interruption at any point, planning again gives the remaining ones.
"""
