"""CPU time and word error rate against the usual method: `python -m tests.bench.voice [SIZE]...`

The usual method starts a process for each note and runs stock faster-whisper in float32 with a
beam of 5, voice detection and language detection. Both sides get the same number of threads.
The English and foreign clips are synthetic, made by Piper and by espeak-ng.
"""

import argparse
import os
import resource
import shutil
import statistics
import subprocess
import sys
import time
from contextlib import closing
from functools import partial
from pathlib import Path

import psutil

from bots.voice.child import worker_environment
from bots.voice.local import LocalTranscriber
from bots.voice.speaking import speak
from bots.voice.transcription import Options, Quality, Watch
from bots.voice.workers.audio import SPEECH_RATE, decode, encode_opus
from bots.voice.workers.whisper import cpu_threads
from tests.voice.models import CACHE, fetch_voice, fetch_whisper
from tests.voice.notes import FOLDER, Note, note, word_errors, words

USUAL = """
import sys
from faster_whisper import WhisperModel
from bots.voice.workers.audio import decode

model = WhisperModel(sys.argv[1], "cpu", compute_type="float32", cpu_threads=int(sys.argv[2]))
for line in sys.stdin:
    segments, _ = model.transcribe(decode(bytes.fromhex(line), 600), beam_size=5, vad_filter=True)
    print("".join(segment.text for segment in segments))
"""
RECORDED = ["short_speech.ogg", "short_command.ogg", "medium.ogg", "long.ogg", "phone.amr"]
ENGLISH = [
    "Run the tests again.",
    "Why did the last build fail?",
    "Please rename that function and update every place that calls it.",
    "Open a pull request when you are done, and tell me what changed.",
    "The search page is slow for customers with many orders, so find out which query is to blame.",
    "Before you delete anything, make a copy of the folder and check that the copy can be read.",
    "I am on the train and cannot type. Look at the error from this morning, explain it in plain "
    "words, and suggest the smallest change that would fix it.",
    "We promised the report by Friday. Collect the numbers from last month, compare them with the "
    "month before, draw a simple chart, and write a short summary that my manager can read "
    "without knowing anything about the system.",
]
FOREIGN = {
    "de": [
        "Bitte starte die Tests noch einmal.",
        "Warum ist die Seite heute so langsam?",
        "Schreibe eine kurze Zusammenfassung und schicke sie mir bis morgen früh.",
        "Ich bin gerade unterwegs und kann nicht schreiben. Suche den Fehler und erkläre mir, "
        "was wir ändern müssen.",
    ],
    "es": [
        "Por favor, ejecuta las pruebas otra vez.",
        "¿Por qué la página funciona tan despacio hoy?",
        "Escribe un resumen corto de los cambios y envíamelo mañana por la mañana.",
        "Estoy en el tren y no puedo escribir. Busca el error y dime qué tenemos que cambiar.",
    ],
    "it": [
        "Per favore, controlla di nuovo il programma.",
        "Perché la pagina è così lenta oggi?",
        "Scrivi un breve riassunto delle modifiche e mandalo domani mattina.",
        "Sono in treno e non posso scrivere. Cerca il problema e dimmi cosa dobbiamo cambiare.",
    ],
    "ru": [
        "Пожалуйста, проверь программу снова.",
        "Почему страница сегодня работает так медленно?",
        "Напиши короткое письмо и отправь мне завтра утром.",
        "Я сейчас в поезде и не могу писать. Найди ошибку и скажи, что нужно изменить.",
    ],
}


def espeak(text: str, language: str) -> Note:
    wav = subprocess.check_output(["espeak-ng", "-v", language, "-s", "150", "--stdout", text])
    return Note(encode_opus(decode(wav, sys.maxsize), SPEECH_RATE), text)


def make_clips() -> dict[str, list[Note]]:
    voice = str(fetch_voice())
    return {
        "recorded": [note(name) for name in RECORDED],
        "English": [Note(speak(text, voice, CACHE), text) for text in ENGLISH],
        "foreign": [espeak(text, code) for code, texts in FOREIGN.items() for text in texts],
    }


def usual(model: Path, notes: list[Note]) -> list[str]:
    return subprocess.check_output(
        [sys.executable, "-c", USUAL, model, str(cpu_threads())],
        input="".join(f"{each.audio.hex()}\n" for each in notes),
        env=worker_environment(os.environ),
        encoding="utf-8",
    ).splitlines()


def ours(transcriber: LocalTranscriber, quality: Quality, notes: list[Note]) -> list[str]:
    return [transcriber.transcribe(each.audio, Options(quality), Watch()) for each in notes]


def cpu_seconds(work) -> float:
    """What `work` costs this process and its children, running or ended."""

    def total() -> float:
        ended = resource.getrusage(resource.RUSAGE_CHILDREN)
        running = sum(sum(child.cpu_times()[:2]) for child in psutil.Process().children())
        return time.process_time() + ended.ru_utime + ended.ru_stime + running

    before = total()
    work()
    return total() - before


def compare_cpu(model: Path, transcriber: LocalTranscriber, runs: int) -> None:
    for label, name in [("4 s", "short_command.ogg"), ("64 s", "long.ogg")]:
        run_usual = partial(usual, model, [note(name)])
        run_ours = partial(ours, transcriber, Quality.GOOD, [note(name)])
        transcriber.close()
        cold = cpu_seconds(run_ours)
        pairs = [(cpu_seconds(run_usual), cpu_seconds(run_ours)) for _ in range(runs)]
        theirs, warm = map(statistics.median, zip(*pairs, strict=True))
        memory = psutil.Process(transcriber.pid).memory_info().rss / 1e6
        print(
            f"  {label} note, CPU s: usual {theirs:.2f}, resident {warm:.2f} "
            f"({theirs / warm:.1f}x), first note {cold:.2f}; worker {memory:.0f} MB"
        )


def compare_errors(model: Path, transcriber: LocalTranscriber, clips: dict[str, list[Note]]):
    methods = {"usual": partial(usual, model)}
    methods |= {quality: partial(ours, transcriber, quality) for quality in Quality}
    for label, notes in clips.items():
        texts = [each.text for each in notes]
        count = len(words(" ".join(texts)))
        rates = (
            f"{name} {sum(map(word_errors, texts, method(notes))) / count:.1%}"
            for name, method in methods.items()
        )
        print(f"  {label}, errors in {count} words:", ", ".join(rates))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", default=["small"], help="tiny, base or small")
    parser.add_argument("--runs", type=int, default=3, help="timed runs to take the median of")
    arguments = parser.parse_args()
    if not (shutil.which("espeak-ng") and FOLDER.is_dir()):
        parser.error(f"this needs espeak-ng and the recordings in {FOLDER}")
    clips = make_clips()
    for size in arguments.sizes:
        print(size)
        model = fetch_whisper(size)
        with closing(LocalTranscriber(str(model), CACHE)) as transcriber:
            compare_cpu(model, transcriber, arguments.runs)
            compare_errors(model, transcriber, clips)


if __name__ == "__main__":
    main()
