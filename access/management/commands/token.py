from argparse import ArgumentParser
from typing import Any

from access.actions import api_tokens
from access.actions.tenants import DEFAULT_TENANT, ensure_tenant
from access.audit import COMMAND_LINE
from access.lookup import tenant_named
from access.models import ApiToken, Right
from botyard.core import commands
from botyard.core.errors import Refused


class Command(commands.Command):
    help = "Create, list and revoke the API tokens that terminals and scripts use."

    def add_arguments(self, parser: ArgumentParser) -> None:
        verbs = parser.add_subparsers(dest="verb", required=True)
        create = verbs.add_parser("create", help="Print a new token, alone on the last line.")
        create.add_argument("--tenant", default=DEFAULT_TENANT, metavar="T")
        create.add_argument("--name", default="", help="What it is for.")
        create.add_argument(
            "--right",
            action="append",
            choices=Right.values,
            help="Give it only the rights named. By default it has them all.",
        )
        verbs.add_parser("list", help="List the tokens.").add_argument("--tenant", metavar="T")
        revoke = verbs.add_parser("revoke", help="End a token at once, and its terminals.")
        revoke.add_argument("id", type=int, help="As `token list` shows it.")

    def handle(self, *args: Any, verb: str, **options: Any) -> None:
        if verb == "create":
            self._create(options["tenant"], options["name"], options["right"] or Right.values)
        elif verb == "list":
            self._list(options["tenant"])
        elif token := ApiToken.objects.filter(pk=options["id"]).first():
            api_tokens.revoke(COMMAND_LINE, token)
            self.stdout.write(f"Revoked {token}.")
        else:
            raise Refused(f"There is no token {options['id']}; `botyard token list` shows them.")

    def _create(self, tenant_name: str, name: str, rights: list[str]) -> None:
        if tenant_name == DEFAULT_TENANT:
            ensure_tenant(COMMAND_LINE, DEFAULT_TENANT)
        token, secret = api_tokens.create(COMMAND_LINE, tenant_named(tenant_name), name, rights)
        self.stdout.write(f"{token} acts for tenant {token.tenant}. It is shown only now:")
        self.stdout.write(secret)

    def _list(self, tenant_name: str | None) -> None:
        tokens = ApiToken.objects.select_related("tenant").order_by("pk")
        if tenant_name is not None:
            tokens = tokens.filter(tenant=tenant_named(tenant_name))
        rows = [
            [
                t.pk,
                t.tenant,
                t.name,
                ",".join(t.rights),
                t.used_at.date() if t.used_at else "never",
            ]
            for t in tokens
        ]
        self.table(["ID", "TENANT", "NAME", "RIGHTS", "LAST USED"], rows)
