from bots.management.scripted import ScriptCommand
from botyard.remote.scripts import SCRIPTS


class Command(ScriptCommand):
    script = SCRIPTS["inbox"]
