"""Asks a model API whether it knows a key."""

import httpx

from access.actions.tenants import clean_key
from access.models import Credential
from botyard.core.errors import Refused

TIMEOUT_SECONDS = 10


def check_key(credential: Credential) -> None:
    """Call it outside any transaction."""
    key, provider = clean_key(credential.key), credential.get_provider_display()
    headers = (
        {"x-api-key": key, "anthropic-version": "2023-06-01"}
        if credential.provider == Credential.Provider.ANTHROPIC
        else {"authorization": f"Bearer {key}"}
    )
    url = f"{credential.api_url}/v1/models"
    try:
        with httpx.stream("GET", url, headers=headers, timeout=TIMEOUT_SECONDS) as response:
            status = response.status_code
    except (httpx.HTTPError, httpx.InvalidURL):
        raise Refused(
            f"Could not reach {provider} to check the key; check the network and try again."
        ) from None
    # Other refusals prove nothing: a restricted key, or a compatible API, may list no models.
    if status == httpx.codes.UNAUTHORIZED:
        raise Refused(f"{provider} does not accept that key; copy it again from its console.")
    if httpx.codes.is_server_error(status):
        raise Refused(f"{provider} could not check the key (HTTP {status}); try again shortly.")
