"""Backups. An archive is a gzipped tar file that holds, in this order:

    manifest.json       the format, the migrations that were applied, and the keys
    tables/NAME.jsonl   one for each table, in a form that suits either database
    workspaces/...      what Botyard keeps on disk for each workspace, transcripts included

Tables are described by the manifest's migrations, never by today's models. A later version
builds that older schema, fills it, and migrates it forward like any other database.
"""
