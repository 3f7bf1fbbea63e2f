from bots.models.bots import Alarm, Bot, Chat, Claim
from bots.models.mail import Incoming, Outgoing
from bots.models.media import Download, SpeechEndpoint, VoiceJob
from bots.models.personas import Persona

__all__ = [
    "Alarm",
    "Bot",
    "Chat",
    "Claim",
    "Download",
    "Incoming",
    "Outgoing",
    "Persona",
    "SpeechEndpoint",
    "VoiceJob",
]
