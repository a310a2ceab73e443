"""The team editor's forms, derived from the specs. A new field gets an input without being listed here."""
