"""The store and what it holds: snapshots, puts, disk images, private files and volumes. Vaults too.

`store.Store` is assembled from one base class for each job, such as `backups.Backups`.
"""
