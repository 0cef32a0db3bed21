"""Running a job: its work, and the queue that hands it to a warm worker."""
