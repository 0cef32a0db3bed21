"""What is known before any file is read: clinical variables, their units, and words for columns."""
