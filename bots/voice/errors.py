"""What can go wrong with speech. Each message is fit to show in a chat."""


class VoiceError(Exception):
    """The base of the errors below."""


class BadAudio(VoiceError):
    """The file is broken or has no sound. Trying again cannot help."""


class TooLong(BadAudio):
    """The recording is past the length limit."""


class DownloadFailed(VoiceError):
    """A model could not be fetched. The same note is worth trying again."""


class EngineFailed(VoiceError):
    """The model, its process or the endpoint failed or is set up wrongly."""


class Stalled(EngineFailed):
    """A worker reported nothing for too long, and was killed."""


class Cancelled(VoiceError):
    """The watch asked to stop."""


class SpeakingFailed(VoiceError):
    """Text could not be turned into speech, for any reason."""
