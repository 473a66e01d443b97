"""Agent teams: their members, mail, tasks and todos."""
