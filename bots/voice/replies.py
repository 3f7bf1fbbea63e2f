"""Answers that are spoken. The text stays stored until the speech has been made."""

from django.conf import settings
from django.db import transaction

from bots import outbox
from bots.models import Chat, VoiceJob
from bots.telegram.rendering import render
from bots.voice import hints
from bots.voice.errors import VoiceError
from bots.voice.speakable import speakable
from bots.voice.speaking import speak
from botyard.core import leases
from botyard.core.doorbell import doorbell
from sessions.models import Step, Turn

MODES = ("on", "off", "auto")


def speak_instead(chat: Chat, turn: Turn, answer: str, *, also_written: bool) -> bool:
    """Have the answer spoken, if the chat wants that. True if it then need not be written."""
    if not (chat.voice == "on" or (chat.voice == "auto" and turn.extras.get("spoken"))):
        return False
    speech = speakable(answer)
    if not speech.text:
        return False
    instead = not (speech.send_text or also_written)
    VoiceJob.objects.create(chat=chat, turn=turn, answer=answer if instead else "")
    doorbell.ring(hints.UNOWNED)
    return instead


def run(job: VoiceJob) -> None:
    assert job.turn
    chat, step = job.chat, job.turn.steps.filter(kind=Step.Kind.TEXT).last()
    voice = (chat.persona and chat.persona.voice) or chat.bot.voice or settings.PIPER_VOICE
    try:
        audio = speak(
            speakable(step.text if step else "").text, voice, settings.MODELS_DIR / "voices"
        )
    except VoiceError as error:
        fail(job, str(error))
        return
    with transaction.atomic():
        if leases.held(VoiceJob).filter(pk=job.pk).delete()[0]:
            outbox.send_file(chat.bot_id, chat.address, "answer.ogg", audio, voice=True)


@transaction.atomic
def fail(job: VoiceJob, reason: str) -> None:
    if VoiceJob.objects.filter(pk=job.pk, node=job.node_id).delete()[0]:
        to = (job.chat.bot_id, job.chat.address)
        outbox.send(*to, render(job.answer))
        outbox.say(*to, f"The answer could not be spoken. {reason}", silent=True)
