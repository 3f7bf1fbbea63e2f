#!/bin/sh
# Writes the .env that compose.yaml reads, with new passwords and keys.
set -eu
domain=${1:?Give the domain that points at this machine, such as bots.example.com.}
cd "$(dirname "$0")"
if [ -e .env ]; then
    echo "$PWD/.env exists, and its keys open the database; edit it instead." >&2
    exit 1
fi

hex() { od -An -N32 -tx1 /dev/urandom | tr -d ' \n'; }

umask 077
cat >.env <<END
DOMAIN=$domain
POSTGRES_PASSWORD=$(hex)
REDIS_PASSWORD=$(hex)
BOTYARD_SECRET_KEY=$(hex)
BOTYARD_ENCRYPTION_KEYS=$(head -c 32 /dev/urandom | base64 | tr '+/' '-_')
BOTYARD_METRICS_TOKEN=$(hex)
END
echo "Wrote $PWD/.env. Keep a copy somewhere safe."
