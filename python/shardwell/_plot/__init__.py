"""Pictures. They need matplotlib, which is optional."""
