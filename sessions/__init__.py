"""Remember: the journal, its records, listing and export."""
