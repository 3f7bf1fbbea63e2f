from bots.models.automation import Hook, HookDelivery, Mailer, Schedule
from bots.models.bots import Alarm, Bot, Chat, Claim
from bots.models.mail import Incoming, Outgoing, Piece
from bots.models.media import Download, SpeechEndpoint, VoiceJob
from bots.models.notes import Note
from bots.models.onetap import Manager, Order
from bots.models.personas import Persona
from bots.models.terminals import Heard, Notice, PermissionPrompt, Terminal

__all__ = [
    "Alarm",
    "Bot",
    "Chat",
    "Claim",
    "Download",
    "Heard",
    "Hook",
    "HookDelivery",
    "Incoming",
    "Mailer",
    "Manager",
    "Note",
    "Notice",
    "Order",
    "Outgoing",
    "PermissionPrompt",
    "Persona",
    "Piece",
    "Schedule",
    "SpeechEndpoint",
    "Terminal",
    "VoiceJob",
]
