"""One function for each change to tenants and to who may reach a bot."""
