"""The sections of the Apply screen."""
