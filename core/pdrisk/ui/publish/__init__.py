"""The sections of the Publish screen."""
