from django.db.models import Model


def lock_row(model: type[Model], pk: int) -> None:
    """Hold a row, if it is there, until the transaction ends. Others may still refer to it."""
    model._default_manager.select_for_update(no_key=True).filter(pk=pk).exists()
