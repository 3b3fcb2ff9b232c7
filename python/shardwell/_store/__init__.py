"""The store, and all that is kept in one."""
