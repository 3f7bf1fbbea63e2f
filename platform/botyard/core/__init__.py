"""The few things that every app needs."""
