import re

from cryptography.fernet import Fernet

from botyard.core.errors import Refused
from botyard.ops.doctor import accounts
from tests.harness.services import free_port


def verdicts(result, verdict):
    assert "Traceback" not in result.stderr
    assert "check broke" not in result.stdout
    return set(re.findall(rf"^{verdict} +(\w+)", result.stdout, re.MULTILINE))


def test_it_passes_a_sound_install_and_names_each_fault_of_another(new_yard):
    yard = new_yard()
    door = yard.add_bot()
    assert verdicts(yard.run("doctor"), "ok") >= {"database", "keys", "tokens", "credentials"}

    door.telegram.revoke()
    result = yard.run("doctor", check=False, WHISPER_MODEL=yard.folder)
    assert (result.returncode, verdicts(result, "FAIL")) == (1, {"tokens", "speech"})
    assert "@BotFather" in result.stdout
    assert door.telegram.token not in result.stdout

    result = yard.run("doctor", check=False, ENCRYPTION_KEYS=Fernet.generate_key().decode())
    assert verdicts(result, "FAIL") == {"keys"}
    assert verdicts(result, "skip") == {"tokens", "credentials"}


def test_it_reports_the_rest_while_the_database_and_broker_are_down(new_yard):
    nowhere = f"user:hunter2222@127.0.0.1:{free_port()}"
    result = new_yard().run(
        "doctor",
        check=False,
        DATABASE_URL=f"postgresql://{nowhere}/yard",
        REDIS_URL=f"redis://{nowhere}",
    )
    assert verdicts(result, "FAIL") == {"database", "broker"}
    assert verdicts(result, "ok") >= {"agents", "django"}
    assert "hunter2222" not in result.stdout + result.stderr


def test_it_stops_asking_when_everything_fails():
    def refuse():
        raise Refused("No.")

    *failures, last = accounts._survey(dict.fromkeys(map(str, range(500)), refuse), "bot token")
    assert len(failures) <= accounts.MOST_FAILURES + accounts.AT_ONCE
    assert last.text.startswith(f"{500 - len(failures)} bot tokens went unchecked")
