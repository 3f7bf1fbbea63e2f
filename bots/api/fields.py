import asyncio
from typing import Annotated

from ninja import UploadedFile
from ninja.errors import HttpError
from pydantic import Field

from botyard.remote import shapes

Id = Annotated[int, Field(gt=-(2**63), lt=2**63)]
Text = Annotated[str, Field(max_length=shapes.MAX_TEXT)]
Wait = Annotated[
    float, Field(ge=0, le=shapes.MAX_WAIT, description="Seconds to wait for a result.")
]


async def read(upload: UploadedFile) -> shapes.File:
    if not 0 < (upload.size or 0) <= shapes.MAX_FILE:
        raise HttpError(422, f"Telegram takes files of 1 to {shapes.MAX_FILE:,} bytes.")
    return shapes.File(upload.name or "file", await asyncio.to_thread(upload.read))
