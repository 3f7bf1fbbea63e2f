"""What keeps an agent inside its workspace and its budget."""
