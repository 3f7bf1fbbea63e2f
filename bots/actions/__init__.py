"""One function for each change to a bot. The admin, commands and chat all call these."""
