"""One folder of each layout, as its bridge leaves it."""

import json


def token(number):
    return f"{700000 + number}:{'dummy-token-' * 3}"


def write(root, files):
    for name, content in files.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        text = json.dumps(content, indent=1) if isinstance(content, dict) else content
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return root


def all_five(root):
    state = ".claude/channels/telegram"
    access = {
        "dmPolicy": "allowlist",
        "allowFrom": ["11", "12"],
        "groups": {"-100": {"requireMention": False, "allowFrom": ["13"]}, "-200": {}},
        "mentionPatterns": ["^hey", "(?<=a)b"],
        "ackReaction": "👀",
        "replyToMode": "all",
        "textChunkLimit": 2000,
    }
    files = {
        "laptop/.claude/channels/telegram/.env": f"TELEGRAM_BOT_TOKEN={token(1)}\n",
        "laptop/.claude/channels/telegram/access.json": access,
        "laptop/.claude/channels/discord/.env": "DISCORD_BOT_TOKEN=dummy\n",
        "laptop/.claude/channels/discord/access.json": {"allowFrom": ["99"]},
        f"{state}/.env": f"TELEGRAM_BOT_TOKEN={token(2)}\n",
        f"{state}/bots/default/.env": f"TELEGRAM_BOT_TOKEN={token(2)}\n",
        f"{state}/bots/default/access.json": {"allowFrom": [21]},
        "site/.claude/telegram.json": {"bots": ["default"]},
        "shop/.telegram_bot/.env": "ALLOWED_USER_IDS=[31, 32]\nCCC_BRIDGE_BASH_POLICY=disabled\n"
        "AUTO_NEW_SESSION_AFTER_HOURS=off\nCCC_USAGE_BUDGET_TOKENS_CLAUDE=5000\n",
        "shop/.telegram_bot/sessions.json": {
            "telegram_session:31": {"provider": "claude", "model": "opus"}
        },
        "ccc-node/bridge/.env": f"TELEGRAM_BOT_TOKEN={token(3)}\nOPENAI_API_KEY=dummy-secret\n",
        "gram/token.txt": f"{token(4)}\n",
        "gram/instance.json": {
            "name": "Night Owl",
            "allowed_user_ids": [41],
            "default_bot": "ava",
            "whisper": {"language": "pt"},
        },
        "gram/bots/ava/main.md": "Answer as a café owner would.",
        "gram/bots/ava/config.json": {"model": "opus", "voice": {"name": "af_bella"}},
        "gram/voice.mode": "",
        "gram/SLEEP.flag": "",
        "relay/.env": f"TELEGRAM_BOT_TOKEN={token(5)}\nALLOWED_USER_IDS=\nAI_BACKEND=claude\n"
        "SYSTEM_PROMPT_FILE=./prompt.md\nSESSION_IDLE_TIMEOUT_MS=10800000\n",
        "relay/prompt.md": "Be brief.",
        "weather/.env": f"TELEGRAM_BOT_TOKEN={token(6)}\nCITY=Lisbon\n",
    }
    return write(root, files)
