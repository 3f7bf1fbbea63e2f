"""The doorbell topics of voice jobs."""

UNOWNED = "voice.unowned"
ACQUIRED = "voice.acquired"
