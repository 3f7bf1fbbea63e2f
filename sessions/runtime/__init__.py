"""What a node does for the sessions that it holds."""
