from tests.notify.receivers import mailbox, receiver  # noqa: F401
