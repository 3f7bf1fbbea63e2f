from django.contrib.admin.apps import SimpleAdminConfig


class AdminConfig(SimpleAdminConfig):
    """The URLconf discovers the admin modules, so that commands and start-up need not."""

    default_site = "botyard.admin.site.Site"
