import csv
import io

from django.contrib.auth.models import User

from access.models import Member


def sign_in(client, tenant=None):
    """As an admin of the tenant or, with none, as the operator."""
    user = User.objects.create(username=f"of {tenant}", is_superuser=tenant is None)
    if tenant:
        Member.objects.create(user=user, tenant=tenant, role="admin")
    client.force_login(user, "django.contrib.auth.backends.ModelBackend")


def table(content):
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"))))
