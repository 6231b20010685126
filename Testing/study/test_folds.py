from collections import Counter

import pytest

from diffusion_priors import InputError
from diffusion_priors.study.folds import Member, assign_folds, read_members


def test_a_person_is_in_one_fold_and_each_group_in_all():
    members = [
        Member(f"p{person}", "patient" if person < 5 else "control")
        for person in range(20)
        for _ in range(2)
    ]
    folds = assign_folds(members, 5, seed=3)
    assert len({(m.subject, fold) for m, fold in zip(members, folds, strict=True)}) == 20
    assert Counter(zip((m.group for m in members), folds, strict=True)) == {
        (group, fold): count
        for group, count in (("patient", 2), ("control", 6))
        for fold in range(5)
    }
    assert assign_folds(members[::-1], 5, seed=3) == folds[::-1]
    assert assign_folds(members, 5, seed=4) != folds


def test_more_folds_than_people_are_refused():
    with pytest.raises(InputError, match="2 people cannot fill 3 folds"):
        assign_folds([Member("a"), Member("a"), Member("b")], 3, seed=0)


def test_rows_are_matched_by_name(tmp_path):
    table = tmp_path / "cases.csv"
    table.write_text("case;person;group;age\n010;B;ill;61,5\n007;A;well;40\n999;C;ill;1\n")
    assert read_members(["007", "010"], table, "group", "person", ["age"]) == [
        Member("A", "well", {"age": 40}),
        Member("B", "ill", {"age": 61.5}),
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [("case,person\na,A\n", "no row for b"), ("case,person\na,A\nb,\n", "empty for b")],
)
def test_a_case_of_an_unknown_person_is_refused(tmp_path, text, cause):
    (tmp_path / "cases.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_members(["a", "b"], tmp_path / "cases.csv", None, "person", [])


def test_the_column_group_is_used_unless_another_is_named(tmp_path):
    (table := tmp_path / "cases.csv").write_text("case,Group,site\na,ill,north\n")
    groups = [read_members(["a"], table, by, None, [])[0].group for by in (None, "site")]
    assert groups == ["ill", "north"]


def test_a_column_without_its_table_is_refused():
    with pytest.raises(InputError, match="--table"):
        read_members(["a"], None, None, "person", [])


def test_a_continuous_predictor_makes_no_groups(tmp_path):
    cases = list("abcdefgh")
    rows = "".join(f"{case},{40 + index}\n" for index, case in enumerate(cases))
    (tmp_path / "cases.csv").write_text(f"case,age\n{rows}")
    assert read_members(cases, tmp_path / "cases.csv", "age", None, [])[2] == Member(
        "c", "", {"age": 42}
    )
