from datetime import timedelta

from botyard.core.chores import chore
from sessions.runtime import prompts

chore(every=timedelta(hours=6))(prompts.forget_old_uploads)
