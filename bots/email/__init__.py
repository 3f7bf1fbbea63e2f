"""Email that an agent sends, once an owner has seen who gets it."""
