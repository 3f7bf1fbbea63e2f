from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from access.models import Credential, Tenant
from botyard.core.models import Node
from botyard.core.prepared import Prepared


@Prepared
def credentials(tenant_id, name):
    either = Q(name=name) | Q(name="shared")
    locked = Credential.objects.select_for_update(of=["self"]).select_related("tenant")
    return locked.filter(either, tenant=tenant_id).order_by("name")


@Prepared
def node_on(host):
    return Node.objects.filter(host=host)


def test_it_gives_the_rows_that_the_plain_query_gives(db, django_assert_num_queries):
    tenants = [Tenant.objects.create(name=name) for name in ("one", "two")]
    for tenant in tenants:
        for name in ("100%s", "shared", "unwanted"):
            tenant.credentials.create(name=name, key=f"key of {tenant}")
    with transaction.atomic():
        for tenant in tenants:
            with django_assert_num_queries(1):
                found = [
                    (c.name, c.key, c.tenant.created_at) for c in credentials(tenant.pk, "100%s")
                ]
            assert found == [
                (n, f"key of {tenant}", tenant.created_at) for n in ("100%s", "shared")
            ]
        assert credentials.first(None, "shared") is None


def test_it_updates_only_the_matching_rows(db):
    now = timezone.now()
    for host in ("a", "b"):
        Node.objects.create(host=host, pid=1)
    assert node_on.update("a", seen_at=now, roles=["web"]) == 1
    assert node_on.update("b", pid=2) == 1
    assert node_on.update("c", pid=3) == 0
    assert Node.objects.get(seen_at=now, roles=["web"], pid=1).host == "a"
    assert node_on.first("b").pid == 2
