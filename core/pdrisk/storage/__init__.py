"""What is kept on disk: the workspace, runs, and the stored formats with their migrations."""
