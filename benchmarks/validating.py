"""Nested validation of the default recipe: two jobs against one."""

from benchmarks.timing import say, synthetic, timed, timed_with_memory
from pdrisk import api


def one_job_against_two(rows: int, variables: int) -> None:
    cohort, _ = synthetic(rows, variables, seed=13)
    one, _ = timed(lambda: api.train(cohort, validation="nested", jobs=1))
    two, peak, _ = timed_with_memory(lambda: api.train(cohort, validation="nested", jobs=2))
    say(f"Nested validation on {rows} x {variables}", one, two, f"{peak:.1f} GB")


def main() -> None:
    for _ in range(2):  # loads the libraries, here and in the helper
        api.train(synthetic(300, 10)[0])
    one_job_against_two(300, 13)
    one_job_against_two(1500, 40)
