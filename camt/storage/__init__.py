"""The artifact store, versions, item caches and downloads."""
