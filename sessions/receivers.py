from typing import Any

from django.db.models.signals import post_delete, post_save
from django.dispatch import receiver
from django.utils import timezone

from access.models import Credential
from sessions.models import Workspace


@receiver([post_save, post_delete], sender=Credential)
def outdate_workspaces(instance: Credential, **kwargs: Any) -> None:
    """A live agent is started afresh once its workspace has changed, and so gets the new key."""
    Workspace.objects.filter(tenant=instance.tenant_id).update(updated_at=timezone.now())
