"""The sections of the Drivers screen."""
