"""One function for each change that people make to workspaces, sessions and turns."""
