import pytest

from botyard.core.redaction import redact


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("POST /bot123456789:" + "A-b_" * 9 + "/getMe", "POST /bot[hidden]/getMe"),
        ("key sk-ant-api03-" + "x" * 30 + " refused", "key [hidden] refused"),
        ("postgresql://me:hunter2@db/yard", "postgresql://me:[hidden]@db/yard"),
        (
            'curl -H "Authorization: Bearer abcdefghijklmnop"',
            'curl -H "Authorization: Bearer [hidden]"',
        ),
        ("API_KEY=0123456789abcdef make", "API_KEY=[hidden] make"),
    ],
)
def test_it_hides_a_secret(text, expected):
    assert redact(text) == expected


@pytest.mark.parametrize(
    "text",
    ["TOKEN=$(rm -rf build) ls", "task-list and risk-assessment-of-the-release", "12:30:00"],
)
def test_it_hides_nothing_else(text):
    assert redact(text) == text
