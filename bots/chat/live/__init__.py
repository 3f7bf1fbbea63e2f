"""What a chat sees of a turn. `follow` calls the rest, in order."""
