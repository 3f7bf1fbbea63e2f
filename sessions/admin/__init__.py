"""The admin pages of workspaces, sessions and spending."""
