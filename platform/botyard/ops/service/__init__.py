"""Running a node under systemd or launchd."""
