"""How the app server is started for a `Setup`."""

import json
import os
import shlex
import shutil
from pathlib import Path

from codex_cli_bin import bundled_codex_path, bundled_package_dir

from sessions.agents import faults
from sessions.agents.process import Json
from sessions.agents.protocol import Setup

CLI = bundled_codex_path()
PACKAGE = bundled_package_dir()
TOKEN_VARIABLE = "MODEL_GATEWAY_TOKEN"
# Codex runs `git status` by itself, and with it any filter that the repository configures.
NO_REPOSITORY = {"GIT_DIR": os.devnull}

# Codex asks us about every command and edit, and `gate.py` decides which a person must see.
# Its own sandbox is off because it cannot start inside ours.
THREAD_POLICY = {
    "approvalPolicy": "untrusted",
    "approvalsReviewer": "user",
    "sandbox": "danger-full-access",
}
FEATURES_OFF = (
    # These call servers other than the model's.
    *("api_key_model_discovery", "apps", "image_generation", "plugins", "remote_plugin"),
    *("browser_use", "computer_use", "tool_suggest"),
    # These run something with no request for approval: typing into a terminal is one.
    *("hooks", "shell_snapshot", "skill_mcp_dependency_install", "unified_exec_tty"),
    # These would keep a turn going, or start one, with nobody asking.
    *("goals", "unbounded_connection_retries"),
    # The gateway reads each request.
    "enable_request_compression",
)
# An agent with a shell can write these into its state, to outlast a stricter shell setting.
SETTINGS_IN_STATE = ("config.toml", "rules", "agents", "hooks.json", ".env", "auth.json")


def build_command(setup: Setup) -> tuple[list[str], dict[str, str]]:
    """The app server's arguments and variables. Also readies its state directory."""
    place = setup.launcher.place
    place.make()
    for name in SETTINGS_IN_STATE:
        _remove(place.state / name)
    env = {"CODEX_HOME": str(place.state), "NO_COLOR": "1", **NO_REPOSITORY}
    if setup.own_login:
        # Codex rewrites the file in place, so a refreshed login reaches its owner.
        (place.state / "auth.json").symlink_to(Path.home() / ".codex" / "auth.json")
    else:
        env[TOKEN_VARIABLE] = setup.access.token
    overrides = [f"--config={name}={_toml(value)}" for name, value in _settings(setup).items()]
    return [str(CLI), "app-server", *overrides], env


def terminal_command(directory: Path, state: Path, conversation: str) -> str:
    # The conversation names a provider that exists only while Botyard runs it.
    resume = ["env", f"CODEX_HOME={state}", str(CLI), "resume", "-c", "model_provider=openai"]
    return f"cd {shlex.quote(str(directory))} && {shlex.join([*resume, conversation])}"


def _settings(setup: Setup) -> Json:
    cwd = setup.launcher.place.cwd
    login = {"requires_openai_auth": True} if setup.own_login else {"env_key": TOKEN_VARIABLE}
    folders = {str(up) for end in (cwd, Path(os.path.realpath(cwd))) for up in (end, *end.parents)}
    return {
        "model_provider": "botyard",
        "model_providers.botyard": {
            "name": "Botyard",
            "base_url": f"{setup.access.url}/v1",
            "wire_api": "responses",
            # Only the second kind of retry is announced, and the two would multiply.
            "request_max_retries": 0,
            "stream_max_retries": faults.RETRIES,
            **login,
        },
        "cli_auth_credentials_store": "file",
        # A trusted project's .codex can start servers and exempt commands from approval.
        "projects": {folder: {"trust_level": "untrusted"} for folder in sorted(folders)},
        "features": {
            **dict.fromkeys(FEATURES_OFF, False),
            "shell_tool": setup.shell != "off",
            # It reads any path unasked.
            "view_image": setup.launcher.confined,
            "default_mode_request_user_input": True,
        },
        "tools.update_plan.enabled": True,
        "skills.bundled.enabled": False,
        "analytics.enabled": False,
        "feedback.enabled": False,
        "check_for_update_on_startup": False,
        # A login shell would replace the launcher's PATH.
        "allow_login_shell": False,
        # By default Codex would also hide the workspace's own variables, such as a git token.
        "shell_environment_policy": {
            "ignore_default_excludes": True,
            "exclude": [TOKEN_VARIABLE, *NO_REPOSITORY],
        },
        **({} if setup.web_search else {"web_search": "disabled"}),
    }


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ",".join(f"{_toml(key)}={_toml(item)}" for key, item in value.items()) + "}"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
