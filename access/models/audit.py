from django.db import models


class AuditEntry(models.Model):
    """Who did what. Entries are only ever added, and outlive what they name."""

    tenant = models.ForeignKey(
        "access.Tenant", models.DO_NOTHING, null=True, db_constraint=False, related_name="+"
    )
    at = models.DateTimeField(auto_now_add=True, db_index=True)
    actor = models.CharField(max_length=255)
    action = models.CharField(max_length=60)
    subject = models.CharField(max_length=255)
    detail = models.TextField(blank=True)

    class Meta:
        verbose_name_plural = "audit trail"

    def __str__(self) -> str:
        return f"{self.actor}: {self.action} {self.subject}"
