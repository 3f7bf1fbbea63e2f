"""What model calls cost, and the budgets that stop them. See docs/budgets.md."""
