"""One module for each family of bridge. Each reads a folder into a `Plan`."""
