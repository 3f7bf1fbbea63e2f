import json
import logging

import pytest

from botyard.core import logs

TOKEN = "123456789:" + "A" * 35


@pytest.fixture
def open_log(tmp_path, settings):
    settings.LOG_FILE = tmp_path / "logs" / "botyard.log"
    handlers = []

    def make(formatter, **options):
        handlers.append(handler := logs.SharedFileHandler(settings.LOG_FILE, **options))
        handler.setFormatter(formatter)
        logger = logging.Logger("test")
        logger.addHandler(handler)
        return logger

    yield make
    for handler in handlers:
        handler.close()


def test_it_keeps_order_and_a_bounded_size_while_two_writers_rotate(open_log, settings):
    writers = [open_log(logs.TextFormatter(), max_bytes=500, backups=2) for _ in range(2)]
    for number in range(200):
        writers[number % 2].warning("entry %d", number)

    files = list(settings.LOG_FILE.parent.glob("botyard.log*"))
    assert len(files) <= 3
    assert all(f.stat().st_size < 600 and f.stat().st_mode & 0o077 == 0 for f in files)
    numbers = [int(entry.split()[-1]) for entry in logs.recent()]
    assert numbers == list(range(numbers[0], 200))


@pytest.mark.parametrize("formatter", [logs.TextFormatter(), logs.JsonFormatter()])
def test_it_writes_one_redacted_entry_for_a_failure_of_many_lines(open_log, formatter):
    try:
        raise ValueError(f"/bot{TOKEN}/getMe")
    except ValueError:
        open_log(formatter).exception('first\n2030-01-01 ERROR forged "password": "hunter2222"')

    [entry] = logs.recent()
    assert "ValueError" in entry
    assert TOKEN not in entry
    assert "hunter2222" not in entry
    if isinstance(formatter, logs.JsonFormatter):
        assert json.loads(entry)["level"] == "ERROR"


def test_it_carries_on_when_the_file_cannot_be_written(open_log, settings, capsys):
    settings.LOG_FILE.parent.touch()
    open_log(logs.TextFormatter()).warning("nowhere to go")
    assert capsys.readouterr().err == ""
