"""The worker behind `speak`. Piper is under the GPL, so it is run as a program, never imported."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np

from bots.voice.child import pack
from bots.voice.errors import SpeakingFailed
from bots.voice.speaking import DEFAULT_VOICE, VOICE_NAME
from bots.voice.workers.audio import encode_opus
from bots.voice.workers.downloads import download
from bots.voice.workers.serving import Report, Request, serve


def handle(request: Request, report: Report) -> str:
    voice = find_voice(request["voice"], Path(request["voices_dir"]), report)
    try:
        rate = int(json.loads(Path(f"{voice}.json").read_text())["audio"]["sample_rate"])
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise SpeakingFailed(f"The voice needs a valid {voice.name}.json beside it.") from error
    piper = subprocess.run(
        [sys.executable, "-P", "-m", "piper", f"--model={voice}", "--output-raw"],
        input=request["text"].encode(errors="ignore"),
        stdout=subprocess.PIPE,
        check=False,
    )
    if piper.returncode or not piper.stdout:
        raise SpeakingFailed(
            f"Piper made no speech with {voice.name}. Ask the operator to check the log."
        )
    samples = np.frombuffer(piper.stdout, np.int16).astype(np.float32) / np.float32(2**15)
    return pack(encode_opus(samples, rate))


def find_voice(voice: str, voices_dir: Path, report: Report) -> Path:
    """Return the .onnx file that `voice` stands for, downloading it if need be."""
    if match := VOICE_NAME.fullmatch(voice):
        file = match.expand(r"\g<language>/\g<locale>/\g<speaker>/\g<quality>/\g<0>.onnx")
        download(
            "rhasspy/piper-voices", voices_dir, report, weights=file, required=[f"{file}.json"]
        )
        return voices_dir / file
    if voice.endswith(".onnx") and Path(voice).is_file():
        return Path(voice)
    raise SpeakingFailed(
        f"The voice must be a Piper name such as {DEFAULT_VOICE}, or an .onnx file."
    )


if __name__ == "__main__":
    serve(handle)
