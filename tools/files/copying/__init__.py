"""Copying files of any size between hosts. They are staged beside their targets, then changed like any other."""
