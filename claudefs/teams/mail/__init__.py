"""Mail between agents: addresses, inboxes, history and sending."""
