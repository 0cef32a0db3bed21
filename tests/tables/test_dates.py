from datetime import date

import pandas as pd
import pytest

from tests.made_up import asked, noted


def day(*parts):
    return (date(*parts) - date(1970, 1, 1)).days


@pytest.mark.parametrize(
    "text",
    [
        *("2021-03-24", "2021/3/24", "2021.03.24", "24/03/2021", "3/24/2021", "24.03.2021"),
        *("24-03-21", "24 Mar 2021", "24-Mar-21", "March 24, 2021", "24th March 2021"),
        *("24. März 2021", "24 de marzo de 2021", "24MAR2021", "2021年3月24日", "24. 3. 2021"),
        *("2021-03-24T00:00:00Z", "3/24/2021 12:00 AM", "24MAR2021:00:00:00"),
    ],
)
def test_spellings_of_one_day(column, text):
    found = column(text)
    assert (found.kind, found.values[0], asked(found)) == ("date", day(2021, 3, 24), "")


def test_the_time_of_day_is_kept(column):
    found = column("2021-03-24 18:00:00", "3/24/2021 6:00 pm")
    assert found.values.tolist() == [day(2021, 3, 24) + 0.75] * 2


def test_two_digit_years_are_in_the_past(column):
    assert column("24/03/65").values == [day(1965, 3, 24)]


def test_day_or_month_first_is_asked_and_the_answer_used(column):
    assert "--day-first" in asked(column("03/04/2021", "05/06/2021"))
    assert column("03/04/2021", day_first=True).values == [day(2021, 4, 3)]
    assert column("03/04/2021", day_first=False).values == [day(2021, 3, 4)]
    assert asked(column("25/03/2021", "03/25/2021", "03/04/2021"))
    assert not asked(column("01/01/2021", "02/02/2021"))


def test_another_column_settles_the_order(read):
    found = read("a,b\n03/04/2021,12/25/2021").columns["a"]
    assert (found.values[0], asked(found)) == (day(2021, 3, 4), "")


def test_a_short_year_that_may_come_first_is_asked(column):
    assert "--year-first" in asked(column(*(f"21-03-{number}" for number in range(10, 20))))


def test_numbers_are_dates_only_under_a_name_or_kind_that_says_so(column):
    assert column("44279", name="StartDate").values == [day(2021, 3, 24)]
    assert column("20210324", name="入院日期").values == [day(2021, 3, 24)]
    assert column("44279", kind="date").values == [day(2021, 3, 24)]
    assert column("44279", name="platelets").kind == "number"
    assert column("4000", "5200", name="time").kind == "number"


def test_an_impossible_date_is_noted(column):
    found = column("2021-03-24", "2021-03-25", "2021-02-30")
    assert found.missing.tolist() == [False, False, True]
    assert "'2021-02-30' on line 4" in noted(found)[0]


@pytest.mark.parametrize("typed", ["%d/%m/%Y", "%m/%d/%Y"])
def test_dates_that_a_spreadsheet_half_swapped_are_put_back(read, workbook, typed):
    true = pd.date_range("2019-01-03", periods=60, freq="9D")
    cells = [
        [day.replace(month=day.day, day=day.month) if day.day <= 12 else day.strftime(typed), 1]
        for day in true
    ]
    column = read(workbook(Sheet=[["start", "n"], *cells])).columns["start"]
    assert pd.to_datetime(column.values, unit="D").tolist() == true.tolist()
    assert column.changed[0].count == ((true.day <= 12) & (true.day != true.month)).sum()


def test_real_dates_beside_typed_ones_stay_as_they_are(read, workbook):
    true = pd.date_range("2019-01-03", periods=60, freq="9D")
    cells = [[day if row % 2 else f"{day:%d/%m/%Y}", 1] for row, day in enumerate(true)]
    column = read(workbook(Sheet=[["start", "n"], *cells])).columns["start"]
    assert pd.to_datetime(column.values, unit="D").tolist() == true.tolist()


def test_a_short_year_comes_first_if_the_user_says_so(column):
    dates = column(*(f"21-03-{day}" for day in range(10, 20)), year_first=True)
    assert (pd.to_datetime(dates.values[0], unit="D"), dates.question) == (
        pd.Timestamp("2021-03-10"),
        None,
    )


@pytest.mark.parametrize("year", [2098, 2198, 2750])
@pytest.mark.parametrize("spelling", ["%Y-%m-%d", "%d.%m.%Y", "%Y%m%d"])
def test_dates_shifted_for_privacy_are_read(column, year, spelling):
    true = [date(year + step, 3, 24) for step in range(6)]
    found = column(*(one.strftime(spelling) for one in true), name="start date")
    assert found.values.tolist() == [day(one.year, 3, 24) for one in true]
    assert (found.kind, asked(found)) == ("date", "")


@pytest.mark.parametrize(
    ("usual", "mistyped"), [(2020, 2104), (2020, 2204), (2020, 3021), (2198, 3201), (2198, 2021)]
)
def test_a_mistyped_year_is_blanked_and_listed(column, usual, mistyped):
    found = column(*(f"{year}-03-24" for year in (*range(usual, usual + 5), mistyped)))
    assert found.missing.tolist() == [False] * 5 + [True]
    assert found.blanked[0].texts == (f"{mistyped}-03-24",)


def test_the_whole_file_says_whether_a_lone_date_was_shifted(read):
    def deaths(year):
        rows = [f"{year}-03-{number}," for number in range(10, 20)]
        text = "\n".join(["start,death", *rows]) + "2204-03-24"
        return read(text, kinds={"death": "date"}).columns["death"]

    assert deaths(2199).values[-1] == day(2204, 3, 24)
    assert deaths(2021).blanked[0].texts == ("2204-03-24",)


def test_a_stand_in_for_no_end_is_no_date_however_common(column):
    found = column("2021-03-24", "2022-03-24", *["2999-12-31"] * 9, kind="date")
    assert found.missing.tolist() == [False] * 2 + [True] * 9


def test_births_that_were_not_shifted_with_the_rest_are_dates_too(read):
    rows = [f"{1930 + step}-03-24,2200-03-{step + 1:02}" for step in range(30)]
    columns = read("\n".join(["birth,start", *rows])).columns.values()
    assert [one.values[0] for one in columns] == [day(1930, 3, 24), day(2200, 3, 1)]
