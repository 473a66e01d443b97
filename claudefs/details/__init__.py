"""What happened in sessions, put together from all the layers below."""
