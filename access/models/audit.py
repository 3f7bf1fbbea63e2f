from typing import Any, NoReturn

from django.db import models


class AppendOnly(TypeError):
    def __init__(self) -> None:
        super().__init__("The audit trail is append-only.")


class Trail(models.QuerySet["AuditEntry"]):
    def update(self, **kwargs: Any) -> NoReturn:
        raise AppendOnly

    def delete(self) -> NoReturn:
        raise AppendOnly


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

    objects = Trail.as_manager()

    class Meta:
        verbose_name = "audit entry"
        verbose_name_plural = "audit entries"

    def __str__(self) -> str:
        return f"{self.actor}: {self.action} {self.subject}"

    def save(self, **kwargs: Any) -> None:
        if self.pk is not None:
            raise AppendOnly
        super().save(**kwargs)

    def delete(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise AppendOnly
