"""The platform's side of `botyard mcp`, whose own side is `botyard.remote`."""
