"""Chat commands. `table` lists them all."""
