import json
from dataclasses import asdict, dataclass, field
from typing import IO, Self

from django.conf import settings
from django.utils import timezone

from botyard import __version__, schema
from botyard.core.errors import Refused

FORMAT = 1
NAME = "manifest.json"
MAX_BYTES = 2**20


@dataclass(frozen=True, slots=True)
class Manifest:
    format: int
    version: str
    made_at: str
    host: str
    migrations: list[tuple[str, str]]
    secret_key: str = field(repr=False)
    encryption_keys: list[str] = field(repr=False)
    env_file: str = field(repr=False)

    @classmethod
    def of_this_install(cls) -> Self:
        env_file = settings.HOME / ".env"
        return cls(
            format=FORMAT,
            version=__version__,
            made_at=timezone.now().isoformat(" ", "seconds"),
            host=settings.HOST_NAME,
            migrations=sorted(schema.applied()),
            secret_key=settings.SECRET_KEY,
            encryption_keys=settings.ENCRYPTION_KEYS,
            env_file=env_file.read_text(errors="replace") if env_file.is_file() else "",
        )

    @classmethod
    def read(cls, file: IO[bytes]) -> Self:
        fields = json.loads(file.read(MAX_BYTES))
        manifest = cls(**fields) if fields["format"] <= FORMAT else None
        if not manifest or schema.from_a_newer_version(manifest.applied):
            raise Refused(
                f"That backup is from a newer Botyard than this one ({__version__}); "
                "upgrade, then restore it."
            )
        return manifest

    @property
    def applied(self) -> schema.Migrations:
        return {(app, name) for app, name in self.migrations}

    def encode(self) -> bytes:
        return json.dumps(asdict(self), indent=1).encode()
