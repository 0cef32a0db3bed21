"""The sections of the Threshold screen."""
