"""Who drives a run, and how its journal reaches the database.

The database owns run state. A worker claims a run by raising its epoch, keeps it under its lease, and
checks the epoch in every write, so one that wakes late writes nothing and starts nothing.
"""
