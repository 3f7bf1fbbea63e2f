import io
import os
import subprocess
import sys
from base64 import b32decode
from datetime import timedelta

import pytest
from django.contrib.auth import get_user
from django.contrib.auth.models import User
from django.core.management import CommandError, call_command
from django.db import connection
from django.test import Client
from django.utils import timezone
from django_otp.oath import totp
from django_otp.plugins.otp_totp.models import TOTPDevice

from access.actions import signin
from access.addresses import client_address
from access.admin.display import admin_url
from access.models import AuditEntry, Authenticator, Member, SignInLink
from tests.admin.cast import PASSWORD
from tests.admin.pages import errors

NEW_PASSWORD = {"new_password1": "a longer passphrase", "new_password2": "a longer passphrase"}


def printed_link(*args):
    out = io.StringIO()
    call_command("login", *args, stdout=out)
    return out.getvalue().splitlines()[-1]


def log_in(username, password=PASSWORD, address="127.0.0.1", **more):
    client = Client(REMOTE_ADDR=address)
    return client.post("/admin/login/", {"username": username, "password": password, **more})


def stored_keys():
    with connection.cursor() as cursor:
        cursor.execute("SELECT * FROM otp_totp_totpdevice, access_authenticator")
        return str(cursor.fetchall())


def test_it_signs_the_operator_in_once_by_link(db, client, settings):
    link = printed_link()
    assert link.startswith(settings.SITE_URL) and not signin.operator_has_signed_in()
    assert not User.objects.get().has_usable_password()

    previewer = Client()
    previewer.get(link, follow=True)
    assert not get_user(previewer).is_authenticated
    assert client.post(link, follow=True).status_code == 200
    assert get_user(client).is_superuser and signin.operator_has_signed_in()
    assert AuditEntry.objects.filter(action="user.signed_in", actor="operator").exists()

    second = Client()
    assert b"was used or has expired" in second.post(link, follow=True).content
    assert not get_user(second).is_authenticated


def test_it_refuses_an_expired_link_and_an_unknown_user(db, client):
    link = printed_link()
    SignInLink.objects.update(expires_at=timezone.now() - timedelta(seconds=1))
    client.post(link)
    assert not get_user(client).is_authenticated
    with pytest.raises(CommandError, match="no active user named 'nobody'"):
        printed_link("nobody")


def test_it_asks_for_the_old_password_unless_a_link_was_just_used(cast, client, as_user):
    assert "required" in errors(as_user(cast.admin).post("/admin/password_change/", NEW_PASSWORD))

    client.post(printed_link("admin"))
    assert client.post("/admin/password_change/", NEW_PASSWORD).status_code == 302
    assert log_in("admin", NEW_PASSWORD["new_password1"]).status_code == 302
    assert "required" in errors(client.post("/admin/password_change/", NEW_PASSWORD))


def test_it_locks_out_the_guesser_and_not_the_owner(cast):
    statuses = [log_in("owner", "guess", "192.0.2.1").status_code for _ in range(8)]
    assert statuses == [200] * 4 + [429] * 4
    assert log_in("owner", address="192.0.2.1").status_code == 429
    assert log_in("owner", address="192.0.2.2").status_code == 302
    assert 4 <= AuditEntry.objects.filter(action="sign_in.refused").count() <= 5


@pytest.mark.parametrize(
    ("proxies", "header", "expected"),
    [
        (0, "192.0.2.9", "127.0.0.1"),
        (1, "192.0.2.9, 192.0.2.1", "192.0.2.1"),
        (2, "192.0.2.9, 192.0.2.1, 10.0.0.1", "192.0.2.1"),
        (2, "192.0.2.1", "127.0.0.1"),
        (1, "nonsense", "127.0.0.1"),
    ],
)
def test_it_believes_only_what_its_own_proxies_say(rf, settings, proxies, header, expected):
    settings.PROXIES = proxies
    assert client_address(rf.get("/", headers={"X-Forwarded-For": header})) == expected


def test_it_asks_for_a_code_once_enrolled_until_the_operator_resets_it(cast, as_user, settings):
    settings.OTP_TOTP_THROTTLE_FACTOR = 0
    member = Member.objects.get(user=cast.admin)
    client = as_user(cast.admin)
    key = b32decode(client.get("/admin/two-step/").context["secret"])
    assert key.hex() not in str(dict(client.session))
    assert "not right" in errors(client.post("/admin/two-step/", {"code": "x"}))
    assert not TOTPDevice.objects.exists()
    used = totp(key)
    assert client.post("/admin/two-step/", {"code": used}).status_code == 302
    assert key.hex() not in stored_keys()

    assert "also needs the code" in errors(log_in("admin"))
    assert "not right" in errors(log_in("admin", code=used))
    assert log_in("admin", code=totp(key, drift=1)).status_code == 302

    assert as_user(cast.owner).post(admin_url(member, "reset_two_step")).status_code == 403
    as_user(cast.operator).post(admin_url(member, "reset_two_step"))
    assert log_in("admin").status_code == 302


def test_it_encrypts_the_keys_of_an_earlier_version(new_yard):
    new_yard()
    call_command("migrate", "access", "0001", verbosity=0)
    device = TOTPDevice.objects.create(user=User.objects.create_user("early"))
    call_command("migrate", "access", verbosity=0)
    assert device.key not in stored_keys()
    assert signin.check_code(device.user, str(totp(device.bin_key)))


def test_it_counts_wrong_codes_towards_the_lockout(cast):
    Authenticator.objects.create(user=cast.admin, secret="00" * 20)
    assert [log_in("admin", code="x").status_code for _ in range(5)][-1] == 429
    printed_link("admin", "--reset-two-step")
    assert not TOTPDevice.objects.exists()


def test_it_passes_the_deployment_checks_behind_https(tmp_path, pytestconfig):
    env = {"HOME": str(tmp_path), "BOTYARD_PUBLIC_URL": "https://bots.example", "PATH": os.defpath}
    command = [sys.executable, "manage.py", "check", "--deploy", "--fail-level", "WARNING"]
    done = subprocess.run(command, env=env, cwd=pytestconfig.rootpath, capture_output=True)
    assert done.returncode == 0, done.stderr
