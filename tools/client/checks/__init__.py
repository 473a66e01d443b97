"""Checks of claudefs against a running client.

A check takes the `Harness`, and raises `Failure` or returns; a string that it returns is printed
beside PASS. The checks of one version share a client, so each uses texts of its own.
"""
