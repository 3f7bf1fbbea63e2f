"""`notify`, `ask` and `inbox` from another machine, through the HTTP API."""

from typing import cast

from botyard.remote import shapes
from botyard.remote.client import Platform, bot_path


class Remote:
    def __init__(self, platform: Platform) -> None:
        self._platform = platform

    def notify(self, bot: str, text: str, file: shapes.File | None) -> shapes.Notified:
        path, body = bot_path(bot, "notify"), {"text": text}
        if file:
            result = self._platform.json("POST", f"{path}/file", data=body, files={"file": file})
        else:
            result = self._platform.json("POST", path, json=body)
        return cast(shapes.Notified, result)

    def ask(self, bot: str, text: str, new: bool) -> shapes.Asked:
        result = self._platform.json("POST", bot_path(bot, "ask"), json={"text": text, "new": new})
        return cast(shapes.Asked, result)

    def progress(self, turn: int, wait: float) -> shapes.Asked:
        return cast(
            shapes.Asked, self._platform.json("GET", f"turns/{turn}", params={"wait": wait})
        )

    def notes(self, bot: str, after: int, wait: float) -> list[shapes.Note]:
        query = {"bot": bot, "after": after, "wait": wait}
        return cast(list[shapes.Note], self._platform.json("GET", "inbox", params=query))

    def clear_notes(self, ids: list[int]) -> None:
        self._platform.request("POST", "inbox/clear", json={"ids": ids})
