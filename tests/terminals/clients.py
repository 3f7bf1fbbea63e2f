"""`botyard mcp` under the official client, and the HTTP API under httpx."""

from contextlib import ExitStack, contextmanager

import httpx
import psutil
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters, types
from mcp.client.extension import ClientExtension, NotificationBinding
from pydantic import BaseModel

from access.actions import api_tokens
from access.audit import COMMAND_LINE
from tests.harness import wait_until

CHANNEL = "notifications/claude/channel"


class Anything(BaseModel, extra="allow"):
    pass


class Listener(ClientExtension):
    identifier = "test.botyard/channel"

    def __init__(self):
        self.messages, self.verdicts = [], []

    def notifications(self):
        def keep(name, kept):
            async def handler(params):
                kept.append(params.model_dump())

            return NotificationBinding(method=name, params_type=Anything, handler=handler)

        return [keep(CHANNEL, self.messages), keep(f"{CHANNEL}/permission", self.verdicts)]


class McpTerminal:
    """`botyard mcp` under the official client, driven from a synchronous test."""

    def __init__(self, portal, client, listener, process):
        self.portal, self.client, self.process = portal, client, process
        self.pushes, self.verdicts = listener.messages, listener.verdicts

    def call(self, tool, **arguments):
        result = self.portal.call(self.client.call_tool, tool, arguments)
        assert not result.is_error, result.content[0].text
        return result.structured_content

    def refusal(self, tool, **arguments):
        result = self.portal.call(self.client.call_tool, tool, arguments)
        assert result.is_error, result.structured_content
        return result.content[0].text

    def read(self, timeout=30):
        return [m["text"] for m in self.call("wait_for_message", timeout=timeout)["messages"]]

    def pushed(self, text):
        return wait_until(lambda: [p for p in self.pushes if text in p["content"]], text)[0]

    def ask_permission(self, **params):
        note = types.Notification[dict, str](method=f"{CHANNEL}/permission_request", params=params)
        self.portal.call(self.client.session.send_notification, note)


def token_for(door, *rights):
    chosen = {"rights": rights} if rights else {}
    return api_tokens.create(COMMAND_LINE, door.bot.tenant, **chosen)[1]


def api(yard, token):
    headers = {"Authorization": f"Bearer {token}"}
    return httpx.Client(
        base_url=f"{yard.node.url}/api", headers=headers, trust_env=False, timeout=60
    )


@contextmanager
def terminals(folder):
    def start(yard, token, *, url=None, cwd=folder):
        home, listener = folder / "laptop", Listener()
        env = {"HOME": str(home), "PATH": yard.env["PATH"], "TMPDIR": str(folder)}
        env |= {"BOTYARD_URL": url or yard.node.url, "BOTYARD_API_TOKEN": token}
        program, *args = yard.command
        server = StdioServerParameters(command=program, args=[*args, "mcp"], env=env, cwd=cwd)
        before = set(psutil.Process().children())
        client = stack.enter_context(
            portal.wrap_async_context_manager(Client(server, extensions=[listener]))
        )
        [process] = set(psutil.Process().children()) - before
        assert not home.exists()
        return McpTerminal(portal, client, listener, process)

    with start_blocking_portal() as portal, ExitStack() as stack:
        yield start
