from django.db import connection, transaction
from django.db.models import Q
from django.utils import timezone

from access.models import Credential, Tenant
from botyard.core.models import Node
from botyard.core.prepared import Insert, Prepared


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


def test_it_inserts_what_save_would(db):
    tenant = Tenant.objects.create(name="one")
    row = Credential(tenant=tenant, name="100%s", key="a secret")
    assert Insert(Credential)(row)
    row.name = "renamed"
    row.save()
    stored = Credential.objects.get()
    assert (stored.pk, stored.name, stored.key) == (row.pk, "renamed", "a secret")
    assert stored.created_at == row.created_at
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT key FROM {Credential._meta.db_table}")
        assert "a secret" not in cursor.fetchone()[0]


def test_a_clash_is_left_out_or_written_over(db):
    tenant = Tenant.objects.create(name="one")
    first = tenant.credentials.create(name="same", key="first")
    unique = ["tenant", "name"]
    assert not Insert(Credential, unique=unique)(Credential(tenant=tenant, name="same", key="2"))
    assert Credential.objects.get().key == "first"
    third = Credential(tenant=tenant, name="same", key="third")
    assert Insert(Credential, unique=unique, update=["key"])(third)
    assert (third.pk, Credential.objects.get().key) == (first.pk, "third")
