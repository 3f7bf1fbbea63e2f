"""A voice note's way from its recording to a prompt, or to a command."""

import time

from django.db import transaction

from bots import inbox, outbox
from bots.chat import gate, intake
from bots.chat.commands import table
from bots.chat.files import downloads
from bots.models import Bot, SpeechEndpoint, VoiceJob
from bots.telegram.rendering import Part, italic
from bots.voice.endpoint import EndpointTranscriber
from bots.voice.errors import BadAudio, Cancelled, VoiceError
from bots.voice.transcription import Options, Quality, Stage, Transcriber, Watch
from botyard.core import leases
from botyard.core.errors import Refused
from sessions.actions import turns
from sessions.models import Turn

# A note that is done sooner needs no progress line.
QUIET_SECONDS = 2
PROGRESS_SECONDS = 1.5
CHECK_SECONDS = 0.3
STAGES = {Stage.DOWNLOADING: "Downloading the speech model", Stage.DECODING: "Transcribing"}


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
        wanted = leases.held(VoiceJob).filter(pk=self._job.pk, turn__state=Turn.State.PREPARING)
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
        heard = transcriber.transcribe(bytes(job.audio or b""), options, watch)
    except Cancelled:
        if not stopping.cancelled():
            _conclude(job, notice="Transcription stopped." if watch.shown else "")
    except BadAudio as error:
        _conclude(job, notice=str(error))
    except VoiceError as error:
        fail(job, str(error), shown=watch.shown)
    else:
        _conclude(job, heard, "" if heard else "I heard no speech, so the agent was sent nothing.")


@transaction.atomic
def fail(job: VoiceJob, reason: str, *, shown: bool = False) -> None:
    if _take(job) and job.incoming:
        if shown:
            _say(job, "Not transcribed.")
        downloads.give_up(job.turn, job.incoming, reason)


def _take(job: VoiceJob) -> bool:
    Bot.objects.select_for_update(no_key=True).filter(pk=job.chat.bot_id).exists()
    return bool(VoiceJob.objects.filter(pk=job.pk, node=job.node_id).delete()[0])


@transaction.atomic
def _conclude(job: VoiceJob, heard: str = "", notice: str = "") -> None:
    if not (_take(job) and job.incoming):
        return
    turn, message = job.turn, downloads.message_of(job.incoming)
    command = None if message.forwarded_from else table.spoken(heard)
    if heard and not command:
        said = intake.as_forwarded(message, heard)
        turn.prompt = "\n\n".join(filter(None, [turn.prompt, said]))
        turn.extras["spoken"] = True
        if turns.prepared(turn):
            _say(job, "🎤 ", italic(heard))
        return
    wanted = turns.drop(turn.session, Turn.objects.filter(pk=turn.pk))
    if notice:
        _say(job, notice)
    if command and wanted and (visit := gate.readmit(inbox.load(job.chat.bot_id), message)):
        _say(job, "🎤 ", italic(heard))
        try:
            with transaction.atomic():
                command.run(visit)
        except Refused as refusal:
            visit.reply(str(refusal))


def _say(job: VoiceJob, *parts: Part, preview: bool = False) -> None:
    """The progress line and what follows it are one message."""
    chat, key = job.chat, f"voice:{job.pk}"
    quoting = job.incoming.payload["message"]["message_id"] if job.incoming else None
    outbox.say(
        chat.bot_id, chat.address, *parts, key=key, preview=preview, reply_to=quoting, silent=True
    )
