"""Runs a job in the sandbox of a Slurm node. Imported only where Slurm is configured. See docs/slurm.md."""
