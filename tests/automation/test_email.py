import shutil
import ssl
import subprocess
from base64 import b64decode

import pytest

from access.admin.display import admin_url
from access.audit import COMMAND_LINE
from bots.email import actions, letters, transport
from bots.models import Mailer
from botyard.core.errors import Refused
from tests.admin.pages import errors, said, submit
from tests.doubles import mail
from tests.doubles.script import script

LETTER = {"to": ["ann@example.com"], "subject": "Café figures", "body": "Attached."}


@pytest.fixture
def smtp():
    with mail.serving(mail.Smtp) as server:
        yield server


def loopback(smtp, **fields):
    server = {"host": "127.0.0.1", "port": smtp.port, "security": "none"}
    return Mailer(sender="bot@example.com", **server, **fields)


def test_it_sends_only_what_an_owner_approved_each_time(door, smtp):
    door.owner.say(script({"text": "Ready."}))
    door.owner.wait_for("Ready.")
    assert "send_email" not in door.model_saw()
    mailer = loopback(smtp, tenant=door.bot.tenant, username="bot", secret="dummy-password")
    actions.save_mailer(COMMAND_LINE, mailer, [])
    (door.root / "report.csv").write_bytes(b"a,b\n")
    (door.root / "link").symlink_to(door.root.parent / "outside.txt")
    (door.root.parent / "outside.txt").write_text("private")

    def call(**more):
        return {"call": "send_email", "input": LETTER | more}

    steps = [call(attachments=["link"]), call(attachments=["report.csv"], cc=["bo@example.com"])]
    door.guest.say(script(*steps, call(to=["cy@example.com"]), {"text": "Finished."}))
    request = door.owner.wait_for("To: ann@example.com\nCc: bo@example.com")
    assert "report.csv (4 bytes)" in request.text and "for this session" not in request.text
    assert not smtp.received
    (door.root / "report.csv").write_text("swapped")
    door.owner.press("Allow", request)
    door.owner.press("Deny", door.owner.wait_for("To: cy@example.com"))
    door.guest.wait_for("Finished.")

    [(recipients, message)] = smtp.received
    assert recipients == ["ann@example.com", "bo@example.com"]
    assert message["Subject"] == "Café figures"
    assert [part.get_content() for part in message.iter_attachments()] == [b"a,b\n"]
    assert b64decode(smtp.logins[0]) == b"\0bot\0dummy-password"
    assert "outside the workspace" in door.model_saw()
    assert "dummy-password" not in door.model_saw()


@pytest.mark.parametrize(
    "change",
    [
        {"subject": "Hello\r\nBcc: eve@example.com"},
        {"to": ["ann@example.com\nBcc: eve@example.com"]},
        {"to": ["ann@example.com, eve@example.com"]},
        {"to": ['"ann@example.com" <eve@example.com>']},
        {"cc": ["=?utf-8?q?eve?=@example.com"]},
        {"to": ["ann@exаmple.com"]},
        {"to": [f"ann{n}@example.com" for n in range(21)]},
        {"to": []},
    ],
)
def test_it_refuses_a_letter_that_could_go_elsewhere(change):
    with pytest.raises(Refused):
        letters.compose(LETTER | change, read=None)


def test_it_names_the_recipients_that_a_server_refused(smtp):
    letter = letters.Letter(["ann@example.com", "nobody@example.com"], "Hello", "Hello.")
    with pytest.raises(Refused, match=r"refused for nobody@example\.com"):
        transport.send(loopback(smtp, private=True), letter)


def test_it_sends_through_resend_and_hides_a_refused_key(settings):
    letter = letters.Letter(**LETTER, files=[("a.pdf", b"%PDF")])
    mailer = Mailer(provider="resend", sender="bot@example.com", secret="re_dummy")
    with mail.serving(mail.Resend) as resend:
        settings.RESEND_URL = f"http://127.0.0.1:{resend.port}"
        transport.send(mailer, letter)
        mailer.secret = "wrong-key"
        with pytest.raises(Refused, match="401") as refusal:
            transport.send(mailer, letter)
    [sent] = resend.received
    assert (sent["to"], b64decode(sent["attachments"][0]["content"])) == (letter.to, b"%PDF")
    assert "wrong-key" not in str(refusal.value)


def test_it_picks_only_a_public_address():
    assert transport.public_address("mail", lambda host: ["10.0.0.1", "8.8.8.8"]) == "8.8.8.8"
    with pytest.raises(Refused, match="only the operator"):
        transport.public_address("mail", lambda host: ["192.168.0.1", "::1"])


def test_only_the_operator_may_set_a_private_host(cast, as_user, smtp):
    member, operator, mailer = as_user(cast.admin), as_user(cast.operator), cast.acme[Mailer]
    server = {"host": "127.0.0.1", "port": smtp.port}
    trial = (admin_url(mailer, "send_test"), {"to": "ann@example.com"})
    assert "again" in errors(submit(member, mailer, **server))
    assert "without TLS" in errors(submit(member, mailer, **server, secret="x", security="none"))
    submit(member, mailer, **server, secret="x")
    assert "not on the public internet" in errors(member.post(*trial))
    submit(operator, mailer, secret="x", security="none")
    assert "Sent a test" in said(member.post(*trial))
    assert len(smtp.received) == 1


def test_it_checks_the_certificate_of_the_name_at_the_address_it_chose(
    smtp, tmp_path, monkeypatch
):
    if not shutil.which("openssl"):
        pytest.skip("openssl is not installed")
    making = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=mail.test -keyout key -out cert"
    subprocess.run(making.split(), cwd=tmp_path, check=True, capture_output=True)
    smtp.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    smtp.tls.load_cert_chain(tmp_path / "cert", tmp_path / "key")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "cert"))
    monkeypatch.setattr(transport, "public_address", lambda host: "127.0.0.1")
    mailer = Mailer(sender="bot@example.com", host="mail.test", port=smtp.port)
    transport.send(mailer, letters.Letter(**LETTER))
    mailer.host = "other.test"
    with pytest.raises(Refused, match="mismatch"):
        transport.send(mailer, letters.Letter(**LETTER))
    assert len(smtp.received) == 1
