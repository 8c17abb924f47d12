"""Read, edit and restore files on hosts."""
