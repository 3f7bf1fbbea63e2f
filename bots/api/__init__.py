"""The HTTP API. Every view is async, and reaches the ORM through `db`."""
