"""The review queue's tables, migrations and queries: all the SQL that it has."""
