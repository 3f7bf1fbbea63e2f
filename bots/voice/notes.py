"""A voice note's way from its recording to a prompt, or to a command."""

import asyncio
import time

from django.db import transaction
from django.db.models import Q

from bots import inbox, outbox
from bots.chat import gate, intake
from bots.chat.commands import table
from bots.chat.deciding import replies
from bots.chat.files import downloads
from bots.chat.visit import Visit
from bots.models import Bot, Incoming, SpeechEndpoint, VoiceJob
from bots.telegram.rendering import Part, italic
from bots.telegram.updates import Message
from bots.terminals import arrivals, attachments
from bots.voice.endpoint import EndpointTranscriber
from bots.voice.errors import BadAudio, Cancelled, VoiceError
from bots.voice.transcription import Options, Quality, Stage, Transcriber, Watch
from botyard.core import leases
from botyard.core.errors import Refused
from botyard.core.locks import lock_row
from sessions.actions import turns
from sessions.models import Turn

# A note that is done sooner needs no progress line.
QUIET_SECONDS = 2
PROGRESS_SECONDS = 1.5
CHECK_SECONDS = 0.3
STAGES = {Stage.DOWNLOADING: "Downloading the speech model", Stage.DECODING: "Transcribing"}
AWAITED = Q(turn__state=Turn.State.PREPARING) | Q(
    turn=None, incoming__state=Incoming.State.WAITING
)


class Progress(Watch):
    def __init__(self, job: VoiceJob, stopping: Watch) -> None:
        self.shown = False
        self._job, self._stopping = job, stopping
        self._show_at = time.monotonic() + QUIET_SECONDS
        self._check_at = 0.0

    def progress(self, stage: Stage, fraction: float) -> None:
        first_download = stage == Stage.DOWNLOADING and not self.shown
        if first_download or time.monotonic() >= self._show_at:
            self._show_at, self.shown = time.monotonic() + PROGRESS_SECONDS, True
            _say(self._job, f"{STAGES[stage]}: {fraction:.0%}", preview=True)

    def cancelled(self) -> bool:
        if time.monotonic() < self._check_at:
            return False
        self._check_at = time.monotonic() + CHECK_SECONDS
        wanted = leases.held(VoiceJob).filter(AWAITED, pk=self._job.pk)
        return self._stopping.cancelled() or not wanted.exists()


def run(job: VoiceJob, local: Transcriber, stopping: Watch) -> None:
    chat, bot = job.chat, job.chat.bot
    endpoint = SpeechEndpoint.objects.filter(tenant=bot.tenant_id).first()
    transcriber = local
    if endpoint:
        transcriber = EndpointTranscriber(
            endpoint.url, endpoint.key, endpoint.model, endpoint.private
        )
    words = tuple(filter(None, map(str.strip, bot.vocabulary.replace(",", "\n").splitlines())))
    options, watch = (
        Options(Quality(chat.transcribe), bot.language, words),
        Progress(job, stopping),
    )
    try:
        if watch.cancelled():
            raise Cancelled
        heard = transcriber.transcribe(_recording(job), options, watch)
    except Cancelled:
        if not stopping.cancelled():
            _conclude(job)
    except BadAudio as error:
        _conclude(job, notice=str(error))
    except (VoiceError, Refused) as error:
        fail(job, str(error))
    else:
        _conclude(job, heard, "" if heard else "I heard no speech, so the agent was sent nothing.")


def _recording(job: VoiceJob) -> bytes:
    if job.audio is None and job.incoming and (file := downloads.message_of(job.incoming).file):
        return asyncio.run(attachments.fetch(job.chat.bot, file.file_id))
    return bytes(job.audio or b"")


@transaction.atomic
def fail(job: VoiceJob, reason: str) -> None:
    if not (_take(job) and job.incoming):
        return
    if job.turn:
        _end_progress(job, "Not transcribed.")
        downloads.give_up(job.turn, job.incoming, reason)
    else:
        _say(job, f"The terminal gets only the recording. {reason}")
        arrivals.pass_on(job.incoming, "")


def _take(job: VoiceJob) -> bool:
    lock_row(Bot, job.chat.bot_id)
    return bool(VoiceJob.objects.filter(pk=job.pk, node=job.node_id).delete()[0])


@transaction.atomic
def _conclude(job: VoiceJob, heard: str = "", notice: str = "") -> None:
    if not (_take(job) and job.incoming):
        return
    if not job.turn:
        if arrivals.pass_on(job.incoming, heard) and heard:
            _say(job, "🎤 ", italic(heard))
        else:
            _end_progress(job, "Not transcribed.")
        return
    turn, message = job.turn, downloads.message_of(job.incoming)
    wanted = Turn.objects.filter(pk=turn.pk, state=Turn.State.PREPARING)
    visit = gate.readmit(inbox.load(job.chat.bot_id), message) if wanted.exists() else None
    if visit and (heard or notice):
        _say(job, *(["🎤 ", italic(heard)] if heard else [notice]))
    else:
        _end_progress(job, "Transcription stopped.")
    if visit and heard:
        with inbox.contained(visit):
            _act(visit, message, turn, heard)
    # Unless it has become a prompt, it no longer holds a place.
    turns.drop(turn.session, wanted)


def _act(visit: Visit, message: Message, turn: Turn, heard: str) -> None:
    own_words = not message.forwarded_from
    if own_words and (command := table.spoken(heard)):
        turns.drop(turn.session, Turn.objects.filter(pk=turn.pk))
        command.run(visit)
    elif not (own_words and replies.typed(visit, message, heard, spoken=True)):
        said = intake.as_forwarded(message, heard)
        turn.prompt = "\n\n".join(filter(None, [turn.prompt, said]))
        turn.extras["spoken"] = True
        turns.prepared(turn)


def _key(job: VoiceJob) -> str:
    """The progress line and what follows it are one message."""
    return f"voice:{job.pk}"


def _end_progress(job: VoiceJob, text: str) -> None:
    outbox.conclude(outbox.previews(job.chat.bot_id).filter(key=_key(job)), text)


def _say(job: VoiceJob, *parts: Part, preview: bool = False) -> None:
    chat, key = job.chat, _key(job)
    quoting = job.incoming.payload["message"]["message_id"] if job.incoming else None
    outbox.say(
        chat.bot_id, chat.address, *parts, key=key, preview=preview, reply_to=quoting, silent=True
    )
