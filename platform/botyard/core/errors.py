class Refused(Exception):
    """A request that cannot be met. The message names the cause and the next step.

    Every interface shows it as it is: the admin, the command line, the API and the chat.
    """
