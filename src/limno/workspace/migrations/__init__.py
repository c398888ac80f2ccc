"""Steps of the database's schema, applied once each in order of name.

A step is a module `mNNN_topic.py` with `upgrade(op: alembic.operations.Operations)`. It imports nothing from Limno,
and is never edited or renamed once released. Steps that do not depend on each other may share a number.
"""
