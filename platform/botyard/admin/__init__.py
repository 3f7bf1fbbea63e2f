"""The admin site: its shell, its settings and the pages that span apps."""
