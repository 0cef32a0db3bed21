"""Run folders, model files, and starting and watching a job."""
