"""What a node does for the bots that it holds."""
