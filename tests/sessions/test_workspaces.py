import pytest
from django.contrib.auth.models import User

from access.audit import COMMAND_LINE
from access.models import Tenant
from botyard.core.errors import Refused
from sessions.actions.workspaces import save_workspace
from sessions.models import Workspace


def test_it_gives_no_host_workspace_to_a_tenant_that_has_an_admin(db):
    tenant = Tenant.objects.create(name="acme")
    tenant.members.create(user=User.objects.create_user("ada"), role="admin")
    workspace = Workspace(tenant=tenant, name="shop", confinement="host")
    with pytest.raises(Refused, match="ada is admin of acme"):
        save_workspace(COMMAND_LINE, workspace)
    tenant.members.update(role="viewer")
    assert save_workspace(COMMAND_LINE, workspace) == tenant.workspaces.get()
