import django.db.models.deletion
from django.apps.registry import Apps
from django.db import migrations, models

import botyard.core.fields


def encrypt_keys(apps: Apps, schema_editor: object) -> None:
    devices = apps.get_model("otp_totp", "TOTPDevice").objects
    for pk, key in devices.values_list("pk", "key"):
        # Raw, so that only the child's row is written.
        apps.get_model("access", "Authenticator")(pk=pk, secret=key).save_base(raw=True)
    devices.update(key="")


def decrypt_keys(apps: Apps, schema_editor: object) -> None:
    devices = apps.get_model("otp_totp", "TOTPDevice").objects
    for pk, key in apps.get_model("access", "Authenticator").objects.values_list("pk", "secret"):
        devices.filter(pk=pk).update(key=key)


class Migration(migrations.Migration):
    dependencies = [("access", "0001_initial"), ("otp_totp", "0003_add_timestamps")]

    operations = [
        migrations.AddField(
            model_name="pairing", name="messages", field=models.PositiveIntegerField(default=1)
        ),
        migrations.CreateModel(
            name="Authenticator",
            fields=[
                (
                    "totpdevice_ptr",
                    models.OneToOneField(
                        auto_created=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        parent_link=True,
                        primary_key=True,
                        serialize=False,
                        to="otp_totp.totpdevice",
                    ),
                ),
                ("secret", botyard.core.fields.EncryptedTextField()),
            ],
            options={"abstract": False},
            bases=("otp_totp.totpdevice",),
        ),
        migrations.RunPython(encrypt_keys, decrypt_keys),
    ]
