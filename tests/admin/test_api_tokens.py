import re

from access.actions import api_tokens
from access.admin.display import admin_url
from access.models import ApiToken, Tenant


def test_it_shows_a_new_token_once_and_revokes_it(cast, client):
    client.force_login(cast.admin)
    form = {"tenant": cast.acme[Tenant].pk, "name": "ci", "rights": ["notify"]}
    [secret] = re.findall(r"yard_[\w-]{32}", client.post(admin_url(ApiToken, "add"), form).text)
    token = api_tokens.recognise(secret)
    assert (token.tenant, token.rights) == (cast.acme[Tenant], ["notify"])
    for url in (admin_url(ApiToken), admin_url(token)):
        page = client.get(url).text
        assert str(token) in page and secret not in page and token.digest not in page

    client.post(admin_url(ApiToken, "add"), form | {"tenant": cast.rival[Tenant].pk})
    assert ApiToken.objects.filter(name="ci").count() == 1
    client.post(admin_url(token, "revoke"))
    assert api_tokens.recognise(secret) is None
