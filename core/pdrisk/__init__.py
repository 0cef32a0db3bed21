"""PD Risk Studio. The documented Python interface is `pdrisk.api`."""
