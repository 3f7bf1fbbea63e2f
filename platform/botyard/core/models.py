from django.db import models
from django.db.models.functions import Now


class Node(models.Model):
    """One run of one `runbot` process. Deleting the row ends all its leases."""

    host = models.CharField(max_length=255)
    pid = models.PositiveIntegerField()
    roles = models.JSONField(default=list)
    home = models.TextField(blank=True, help_text="Set if it is embedded, and must run alone.")
    seal = models.TextField(blank=True, help_text="Lets a newcomer check that its keys match.")
    draining = models.BooleanField(default=False)
    started_at = models.DateTimeField(db_default=Now())
    seen_at = models.DateTimeField(db_default=Now())

    def __str__(self) -> str:
        return f"{self.host}:{self.pid}"


class Leased(models.Model):
    """Something that one node at a time looks after."""

    node = models.ForeignKey(Node, models.SET_NULL, null=True, editable=False, related_name="+")

    class Meta:
        abstract = True


class Chore(models.Model):
    """When a piece of periodic work is next due."""

    name = models.CharField(max_length=100, primary_key=True)
    due_at = models.DateTimeField()

    def __str__(self) -> str:
        return self.name
