"""Waiting for a session's status, for tasks, for mail, or for a message to be picked up."""
