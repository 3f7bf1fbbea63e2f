"""What runs on other machines: `botyard mcp` and the script commands.

Nothing here imports Django, or needs a database or a home.
"""
