"""Reading and submitting the admin's pages as a browser would."""

from django.contrib.messages import get_messages

from access.admin.display import admin_url


def submit(client, target, **changes):
    """Post the form of a row, or a model's add form, with its shown values and these changes."""
    url = admin_url(target, "add") if isinstance(target, type) else admin_url(target)
    form = client.get(url).context["adminform"].form
    shown = {field.name: field.value() for field in form}
    data = {name: value for name, value in shown.items() if value not in (None, False)}
    return client.post(url, data | changes)


def errors(response):
    assert response.status_code == 200
    context = response.context
    form = context["adminform"].form if "adminform" in context else context["form"]
    return " ".join(message for messages in form.errors.values() for message in messages)


def said(response):
    return " ".join(map(str, get_messages(response.wsgi_request)))
