from django.contrib import admin
from django.urls import path
from django.views.generic import RedirectView

from bots.hooks import views as hooks
from botyard.admin.site import discover
from botyard.health import healthz, metrics

discover()

urlpatterns = [
    path("", RedirectView.as_view(pattern_name="admin:index")),
    path("admin/", admin.site.urls),
    path("hooks/<uuid:key>", hooks.receive, name="hook"),
    path("healthz", healthz),
    path("metrics", metrics),
]
