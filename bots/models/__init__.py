from bots.models.bots import Bot, Chat, Claim
from bots.models.mail import Incoming, Outgoing

__all__ = ["Bot", "Chat", "Claim", "Incoming", "Outgoing"]
