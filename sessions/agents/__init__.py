"""Coding agents behind one protocol. SDK types stay inside each adapter."""
