"""Running Botyard for real: backups, services, diagnosis, metrics and retention."""
