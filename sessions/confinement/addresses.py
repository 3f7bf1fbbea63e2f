"""Which names and addresses a sandbox may reach."""

from collections.abc import Iterable
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

import psutil

Address = IPv4Address | IPv6Address

# Mapped, compatible and NAT64 forms of an IPv4 address all lie outside this range.
_IPV6_UNICAST = ip_network("2000::/3")
# What `is_global` lets through on at least one supported Python.
_SPECIAL = tuple(
    ip_network(block)
    for block in (
        "168.63.129.16/32",  # Azure's host agent
        "192.0.0.0/24",  # protocol assignments
        "192.88.99.0/24",  # 6to4 relays
        "224.0.0.0/4",  # multicast
        "2001::/23",  # protocol assignments, Teredo among them
        "2002::/16",  # 6to4
        "3fff::/20",  # documentation
    )
)


def is_public(address: Address, own: Iterable[Address] = ()) -> bool:
    """Whether `address` is on the internet, and is neither this host nor its IPv6 neighbour."""
    if address.version == 6 and address not in _IPV6_UNICAST:
        return False
    if not address.is_global or any(address in block for block in _SPECIAL):
        return False
    # The first 64 bits are all of an IPv4 address, and the local network of an IPv6 one.
    return all(address.packed[:8] != mine.packed[:8] for mine in own)


def own_addresses() -> list[Address]:
    return [
        ip_address(entry.address)
        for entries in psutil.net_if_addrs().values()
        for entry in entries
        if entry.family.name in ("AF_INET", "AF_INET6")
    ]


def is_listed(host: str, domains: Iterable[str]) -> bool:
    """Whether `host` is one of `domains` or a subdomain of one."""
    host = host.lower().removesuffix(".")
    names = [domain.lower().removeprefix("*.").strip(".") for domain in domains]
    return any(name and (host == name or host.endswith(f".{name}")) for name in names)
