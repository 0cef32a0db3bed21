import pandas as pd
import pytest

from pdrisk import api
from pdrisk.explain.case import Case
from tests.browser.dashboard import browsing
from tests.report.published import ODD, patients, trained


@pytest.mark.parametrize("model", ["logistic", "cox", "points"])
def test_the_calculator_gives_the_models_own_risks_on_a_phone(tmp_path, model):
    run, new = trained(tmp_path, model), patients(12, seed=2)
    page_file = api.formula(run, tmp_path / "out")[1]
    assert "SECRET" not in page_file.read_text(encoding="utf-8")
    with browsing(375, 700) as page:
        page.goto(page_file.as_uri())
        assert page.get_by_text(ODD).count() == 1
        figures = api.predict(run, new)[["risk", "risk_low", "risk_high"]].to_numpy()
        for row, (risk, *interval) in zip(new.to_dict("records"), figures, strict=True):
            for field in page.locator("form [name]").all():
                value = row[field.get_attribute("name")]
                if isinstance(value, str):
                    field.select_option(label=value)
                else:
                    field.fill("" if pd.isna(value) else str(value))
            assert float(page.locator("#risk").get_attribute("data-risk")) == pytest.approx(
                risk, abs=1e-6
            )
            limits = page.locator("#interval").get_attribute("data-limits").split(",")
            assert list(map(float, limits)) == pytest.approx(interval, abs=1e-4)
        assert page.evaluate("document.documentElement.scrollWidth") <= 375
        page.locator("[name=Age]").fill("650")
        assert page.locator("#risk").inner_text() == "–"


def test_given_only_a_latest_result_it_agrees_with_the_dashboard(unit_run, tmp_path):
    place = [one.name for one in unit_run.model.schema.variables].index("Albumin (g/L)")
    with browsing(375, 700) as page:
        page.goto(api.formula(unit_run, tmp_path / "out")[1].as_uri())
        page.locator("[name='Albumin (g/L)']").fill("22")
        shown = float(page.locator("#risk").get_attribute("data-risk"))
    assert shown == pytest.approx(Case.blank(unit_run.model).changed({place: 22}).risk(1), abs=1e-6)
