import csv

import numpy as np
import pytest

from diffusion_priors.errors import InputError
from diffusion_priors.files.case_rows import match_cases
from diffusion_priors.files.tables import read_table, write_table

CLEAN = "case,group,age\n007,control,41.5\n010,Ménière,60\n"


@pytest.fixture
def table_of(tmp_path):
    def read(text, columns=(), encoding="utf-8"):
        path = tmp_path / "groups.csv"
        path.write_bytes(text.encode(encoding))
        return read_table(path, columns)

    return read


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        "sep=;\n" + CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace("41.5", '"41,5"'),
        CLEAN.replace(",", " ,\u00a0").replace("group", "Group"),
        CLEAN.replace("é", "e\u0301"),
        "My study, spring, first, draft\n,,\n" + CLEAN.replace("\n", ",,\n\n") + "Total,,101.5\n",
        CLEAN.replace("007", "7").replace("010", "10"),
        CLEAN.replace("007", '"=""007"""').replace("010", "'010"),
        "age,file,group\n60,C:\\labels\\010.seg.nrrd,Ménière\n41.5,007.NII.GZ,control\n",
    ],
)
def test_a_table_from_a_spreadsheet_reads_like_a_clean_one(table_of, text):
    match = match_cases(table_of(text, ["group", "age"]), ["007", "010"])
    assert match.cases == ["007", "010"]
    assert match.table.texts("group") == ["control", "Ménière"]
    assert match.table.numbers("age").tolist() == [41.5, 60]


def test_cases_007_and_7_stay_apart(table_of):
    match = match_cases(table_of("case,group\n7,a\n007,b\n8,c\n"), ["007", "008", "7"])
    assert dict(zip(match.cases, match.table.texts("group"), strict=True)) == {"007": "b", "7": "a"}
    assert (match.without_row, match.without_case) == (["008"], ["8"])


def test_a_repeated_case_is_named_with_its_lines(table_of):
    with pytest.raises(InputError, match=r"007 \(lines 2, 4\)"):
        match_cases(table_of(CLEAN + "007,other,1\n"), ["007", "010"])


def test_two_columns_that_could_be_the_cases_are_refused(table_of):
    with pytest.raises(InputError, match="'row' and 'scan'"):
        match_cases(table_of("row,scan\n1,2\n2,1\n"), ["1", "2"])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CLEAN.replace("41.5", '"1,234"'), "line 2: '1,234'"),
        (CLEAN.replace("41.5", "1.234").replace(",", ";"), "line 2: '1.234'"),
        (CLEAN.replace("60", "60 years"), "line 3: '60 years'"),
        (CLEAN.replace("41.5", "41,5"), "line 2: it has more cells"),
        (CLEAN.replace("Ménière", "Control"), "line 3: 'Control' and 'control'"),
        (CLEAN.replace("age", "years"), "no column named 'age'.*case, group, years"),
        ("\n", "is empty"),
    ],
)
def test_an_ambiguous_table_names_the_cause(table_of, text, cause):
    with pytest.raises(InputError, match=cause):
        table = table_of(text, ["group", "age"])
        table.texts("group")
        table.numbers("age")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_refused_with_what_to_do(table_of, encoding):
    with pytest.raises(InputError, match="CSV UTF-8"):
        table_of(CLEAN, encoding=encoding)


def test_names_stay_text_and_come_back_unchanged(tmp_path):
    names = ["=1+1", "-a", "@x", "'=1", "'plain", "007", "<b>", " a;b;c;d ", 'x,"y"\nz', "NA"]
    path = tmp_path / "out.csv"
    write_table(path, ["case", "value", "none"], [[name, -1.5, None] for name in names])
    with path.open(newline="", encoding="utf-8") as file:
        rows = list(csv.reader(file))[1:]
    assert not any(row[0].startswith(("=", "+", "-", "@")) for row in rows)
    assert rows[0] == ["'=1+1", "-1.5", ""]
    table = read_table(path)
    assert table.column("case") == names
    assert np.isnan(table.numbers("none")).all()
