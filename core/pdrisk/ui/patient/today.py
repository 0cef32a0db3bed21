"""A current patient's risk from the date of their unit's export, as Clinic gives it."""

from contextlib import suppress
from functools import partial

from pdrisk import api
from pdrisk.api.stored import stored_uploads
from pdrisk.clinic.current import Clinic
from pdrisk.errors import InputError
from pdrisk.record.spec import CohortSpec
from pdrisk.ui.apply.chosen import ChosenModel
from pdrisk.ui.caches import held
from pdrisk.ui.clinic.open_unit import UnitFile


def todays_clinic(chosen: ChosenModel) -> Clinic | None:
    """None unless the run's own unit is stored, has dates, and is read without a question."""
    upload = stored_uploads().get(chosen.run.job.owner) if chosen.run else None
    if upload is None or not chosen.model.schema.clock.dated or chosen.model.schema.horizon is None:
        return None
    with suppress(InputError):
        if isinstance(spec := upload.spec(), CohortSpec):
            export = api.stored_export(upload)
            with suppress(InputError):
                spec = api.settled_spec(export, spec)
            given = UnitFile.of(upload, export, spec, chosen)
            return given.checked(partial(api.read_clinic, chosen.model), chosen.key)
    return None


def todays_places(clinic: Clinic) -> dict[str, tuple[int, float]]:
    """By identifier, the place and the risk of each. The risk is NaN where there is no figure."""

    def work() -> dict[str, tuple[int, float]]:
        each = enumerate(zip(clinic.labels, clinic.risks(clinic.today).tolist(), strict=True))
        return {label: (place, risk) for place, (label, risk) in each}

    return held(("today", id(clinic)), lambda: (clinic, work()))[1]
