"""The admin pages of bots, and of who may reach them."""
