from django.db import models

from access.models import Person
from bots.models.bots import Bot


class Note(models.Model):
    """What someone sent with /harness, kept until a script has read it."""

    bot = models.ForeignKey(Bot, models.CASCADE, related_name="notes")
    person = models.ForeignKey(Person, models.CASCADE, related_name="+")
    from_owner = models.BooleanField()
    text = models.TextField()
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return f"Note {self.pk}"
