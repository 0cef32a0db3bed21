import numpy as np
import pandas as pd

from pdrisk import api
from pdrisk.demo import renal, unit
from pdrisk.intake.join import join
from pdrisk.intake.usual_questions import usual_questions

RENAL = renal.make(150)


def test_its_timeline_gives_the_plain_exports_spells_and_answers_every_usual_question():
    export, plain = RENAL.export(), unit.make(150).table.set_index("Patient ID")
    cohort = api.read_cohort(export, spec=RENAL.spec)
    joined = join(export, cohort.spec)
    spells = joined.table.columns
    assert cohort.synthetic and len(joined.table) == len(plain) < len(RENAL.tables["Timeline"])
    for ours, theirs in (("From", "PD start date"), ("To", "PD end date")):
        days = (plain[theirs] - pd.Timestamp(0)).dt.days
        np.testing.assert_array_equal(spells[ours].values, days)
    assert len(joined.off_pd.moments) and any(one.relapses.any() for one in joined.dated)
    assert list(usual_questions(joined, cohort.spec)) == [
        "Death or transfer",
        "Death",
        "Transfer",
        "Peritonitis",
        "Admission",
    ]


def test_no_export_knows_of_a_later_day():
    for demo in (RENAL, RENAL.later):
        for table in (demo.table, *demo.tables.values()):
            assert table.select_dtypes("datetime").max().max().date() <= demo.spec.followed_until
