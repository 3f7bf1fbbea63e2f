"""Approvals, questions and plans: putting them to people, and taking their replies."""
