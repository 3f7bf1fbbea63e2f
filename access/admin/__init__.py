"""The base that every admin page builds on, and the pages of tenants and their members."""
