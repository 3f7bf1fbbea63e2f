"""What people do in a chat, and what they see there."""
