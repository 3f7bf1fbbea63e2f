"""The voice jobs that this node holds. They block, so each kind has threads of its own."""

import asyncio
import logging
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from channels.db import DatabaseSyncToAsync
from django.conf import settings
from django.db.models import F

from bots.models import VoiceJob
from bots.voice import hints, notes, replies, tasks
from bots.voice.local import LocalTranscriber
from bots.voice.transcription import Watch
from botyard.core import leases
from botyard.core.concurrency import Tasks
from botyard.core.db import db
from botyard.core.doorbell import doorbell
from botyard.core.outages import OUTAGES
from botyard.core.placement import Placer

MAX_ATTEMPTS = 3
# So that one tenant's endpoint, by stalling, cannot hold up another's.
NOTES_AT_AN_ENDPOINT = 2
NO_NODE = "No running node has the voice role; whoever runs this service can start one."

logger = logging.getLogger(__name__)


class VoiceHost(Watch):
    def __init__(self, placer: Placer) -> None:
        self._placer = placer
        self._local = LocalTranscriber(settings.WHISPER_MODEL, settings.MODELS_DIR)
        self._listening, self._speaking = ThreadPoolExecutor(1), ThreadPoolExecutor(1)
        self._asking = ThreadPoolExecutor(3 * NOTES_AT_AN_ENDPOINT)
        self._tasks = Tasks()
        self._active: dict[int, int | None] = {}
        """For each job in hand, the endpoint that it goes to."""
        self._closing = False

    def start(self) -> None:
        for topic in (hints.UNOWNED, hints.ACQUIRED):
            doorbell.listen(topic, self._look)

    def cancelled(self) -> bool:
        return self._closing

    async def sweep(self) -> None:
        for job_id, node_id, incoming_id, endpoint_id in await db(_survey):
            if self._closing:
                return
            if node_id is None:
                self._placer.place(tasks.transcribe, job_id, tasks.QUEUE)
            elif node_id == leases.holder.node_id and job_id not in self._active:
                if not incoming_id:
                    self._begin(job_id, self._speaking)
                elif not endpoint_id:
                    self._begin(job_id, self._listening)
                elif list(self._active.values()).count(endpoint_id) < NOTES_AT_AN_ENDPOINT:
                    self._begin(job_id, self._asking, endpoint_id)

    async def close(self) -> None:
        self._closing = True
        await self._tasks.close()
        for threads in (self._listening, self._speaking, self._asking):
            await asyncio.to_thread(threads.shutdown, cancel_futures=True)
        await asyncio.to_thread(self._local.close)

    def _look(self) -> bool:
        self._tasks.spawn(self.sweep())
        return True

    def _begin(
        self, job_id: int, threads: ThreadPoolExecutor, endpoint_id: int | None = None
    ) -> None:
        self._active[job_id] = endpoint_id
        self._tasks.spawn(self._run(job_id, threads))

    async def _run(self, job_id: int, threads: ThreadPoolExecutor) -> None:
        try:
            await DatabaseSyncToAsync(self._work, thread_sensitive=False, executor=threads)(job_id)
        except OUTAGES as error:
            logger.warning("A voice job will be tried again: %s", error)
        finally:
            del self._active[job_id]

    def _work(self, job_id: int) -> None:
        mine = leases.held(VoiceJob).filter(pk=job_id)
        mine.update(attempts=F("attempts") + 1)
        if not (job := mine.select_related("chat__bot", "turn", "incoming").first()):
            return
        if job.attempts > MAX_ATTEMPTS:
            _fail(job, "Botyard failed each time it tried.")
        elif job.incoming:
            notes.run(job, self._local, self)
        else:
            replies.run(job)


def _survey() -> Sequence[tuple[int, int | None, int | None, int | None]]:
    if not VoiceJob.objects.exists():
        return []
    endpoint = "chat__bot__tenant__speech_endpoint"
    jobs = list(VoiceJob.objects.order_by("pk").values_list("pk", "node", "incoming", endpoint))
    unowned = [job_id for job_id, node_id, *_ in jobs if node_id is None]
    if unowned and not any(tasks.QUEUE in node.roles for node in leases.live_nodes()):
        for job in VoiceJob.objects.filter(pk__in=unowned, node=None):
            _fail(job, NO_NODE)
    return jobs


def _fail(job: VoiceJob, reason: str) -> None:
    (notes.fail if job.incoming_id else replies.fail)(job, reason)
