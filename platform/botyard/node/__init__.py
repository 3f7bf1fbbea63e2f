"""One process of Botyard: a Celery worker that hosts an event loop and the web server."""
