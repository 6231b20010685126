from itertools import combinations

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import stats
from statsmodels.multivariate.manova import MANOVA
from statsmodels.stats.anova import AnovaRM, anova_lm

from diffusion_priors.errors import InputError
from diffusion_priors.study.design import read_design
from diffusion_priors.study.statistics import LinearModel


def model_of(predictor, covariates=None, people=None):
    count = len(predictor)
    return LinearModel(
        np.reshape(predictor, (count, -1)).astype(float),
        np.zeros((count, 0)) if covariates is None else np.reshape(covariates, (count, -1)),
        np.arange(count) if people is None else people,
    )


def run(model, measures, permutations=9999, **options):
    measures = np.reshape(measures, (*np.shape(measures), 1, 1)[:3])
    return model.test(measures, permutations=permutations, **options)


@pytest.fixture
def study():
    random = np.random.default_rng(1)
    data = pd.DataFrame({"group": np.arange(45) % 3, "person": np.arange(45) // 3})
    data["age"] = random.normal(50, 10, 45) + 4 * data.group
    for name in "xyz":
        data[name] = 0.25 * data.group + 0.1 * data.age + random.normal(size=45)
    return data


def test_groups_with_a_covariate_agree_with_statsmodels(study):
    fit = smf.ols("x ~ C(group) + age", study).fit()
    expected = anova_lm(fit, typ=2)
    model = model_of(np.eye(3)[study.group, 1:], study.age.to_numpy())
    tests = run(model, study.x.to_numpy())
    assert tests.f[0] == pytest.approx(expected.F["C(group)"])
    assert tests.p[0] == pytest.approx(expected["PR(>F)"]["C(group)"], abs=0.015)
    squares = expected.sum_sq
    assert tests.explained[0] == pytest.approx(squares.iloc[0] / squares.iloc[[0, 2]].sum())
    assert tests.effect[:, 0] == pytest.approx(fit.params.to_numpy()[1:3] / fit.scale**0.5)
    adjusted = fit.predict(pd.DataFrame({"group": [2], "age": [study.age.mean()]}))[0]
    assert model.predict(study.x.to_numpy(), np.array([0, 1])) == pytest.approx(adjusted)


def test_a_landmark_against_a_continuous_predictor_agrees_with_manova(study):
    fit = MANOVA.from_formula("x + y + z ~ person + age", study).mv_test()
    expected = fit.results["person"]["stat"].loc["Pillai's trace", "Pr > F"]
    stretched = study[["x", "y", "z"]].to_numpy()[:, None] * [1, 100, 0.01]
    tests = run(model_of(study.person.to_numpy(), study.age.to_numpy()), stretched)
    assert tests.p[0] == pytest.approx(expected, abs=0.015)


def test_goodalls_f_sums_the_squares_of_every_coordinate(study):
    squares = sum(anova_lm(smf.ols(f"{name} ~ C(group)", study).fit()).sum_sq for name in "xyz")
    measures = study[["x", "y", "z"]].to_numpy()[:, None]
    tests = run(model_of(np.eye(3)[study.group, 1:]), measures, 9, pooled=True)
    assert tests.f[0] == pytest.approx(squares.iloc[0] / 2 / (squares.iloc[1] / 42))


def test_corrected_p_values_match_every_split_counted_out():
    measures = np.random.default_rng(2).normal(size=(10, 4))
    measures[5:] += [2, 1, 0.5, 0]

    def size_of_t(chosen):
        rest = np.delete(measures, chosen, axis=0)
        return np.abs(stats.ttest_ind(measures[list(chosen)], rest).statistic)

    splits = np.array([size_of_t(chosen) for chosen in combinations(range(10), 5)])
    tests = run(model_of(np.arange(10) // 5), measures)
    assert tests.p == pytest.approx((splits >= splits[0] - 1e-9).mean(axis=0), abs=0.015)
    exact = (splits.max(axis=1)[:, None] >= splits[0] - 1e-9).mean(axis=0)
    assert tests.p_corrected == pytest.approx(exact, abs=0.015)


def test_copies_of_a_persons_case_add_no_evidence(study):
    group, values = study.group.to_numpy() > 0, study.x.to_numpy()
    people = np.repeat(np.arange(45), np.arange(45) % 4 + 1)
    once, copied = (
        run(model_of(group), values),
        run(model_of(group[people], None, people), values[people]),
    )
    assert (copied.f, copied.p) == (pytest.approx(once.f), pytest.approx(once.p))


def test_two_cases_a_person_give_the_exact_paired_test():
    random = np.random.default_rng(3)
    values = random.normal(0, 50, (10, 1)) + random.normal([0, 0.8], 1, (10, 2))
    tests = run(model_of(np.arange(20) % 2, None, np.arange(20) // 2), values.ravel())
    exact = stats.permutation_test(
        values.T, lambda a, b: np.mean(a - b), permutation_type="samples"
    )
    assert tests.f[0] == pytest.approx(stats.ttest_rel(*values.T).statistic ** 2)
    assert tests.p[0] == pytest.approx(exact.pvalue, abs=0.015)


def test_three_cases_a_person_agree_with_repeated_measures_anova(study):
    expected = AnovaRM(study, "x", "person", ["group"]).fit().anova_table.iloc[0]
    model = model_of(np.eye(3)[study.group, 1:], None, study.person.to_numpy())
    assert model.degrees == (expected["Num DF"], expected["Den DF"])
    assert run(model, study.x.to_numpy(), 9).f[0] == pytest.approx(expected["F Value"])


@pytest.mark.parametrize("kind", ["between", "within", "age"])
def test_false_positives_stay_at_five_percent_when_people_differ(kind):
    """People have their own level and their own response, and a covariate is confounded."""
    random = np.random.default_rng(4)
    visits = random.integers(2, 7, 30)
    people = np.repeat(np.arange(30), visits)
    time = np.concatenate([np.arange(count) - (count - 1) / 2 for count in visits])
    predictor = {"between": people % 2, "within": time, "age": 2 * people + time}[kind]
    covariate = stats.zscore(predictor) + random.normal(size=len(people))
    level, response = random.normal(0, 2, (2, 30, 2000))[:, people]
    noise = random.normal(size=level.shape)
    measures = level + response * time[:, None] + 3 * covariate[:, None] + noise
    model = model_of(predictor, covariate, people)
    assert model.within == (kind == "within")
    assert 0.03 < np.mean(run(model, measures, 999).p <= 0.05) < 0.07


def test_a_measure_that_never_varies_is_not_a_finding():
    tests = run(model_of(np.arange(12) % 2), np.full((12, 2, 3), 0.1), 99)
    assert tests.p.tolist() == [1, 1]
    assert not tests.effect.any()


def test_a_covariate_that_repeats_the_predictor_is_refused():
    with pytest.raises(InputError, match="cannot be told apart"):
        model_of(np.arange(12) % 2, 3.0 * (np.arange(12) % 2))


def test_a_table_gives_groups_numbers_and_people_and_lists_what_is_left_out(tmp_path):
    path = tmp_path / "table.csv"
    rows = ["f,ill,33,2", "a,well,30,1", "b,ill,41.5,01", "c,well,NA,3", "d,well,52,1", "x,ill,1,4"]
    path.write_text("\n".join(["case,group,age,person", *rows]))
    design = read_design(path, "abcdef", by="group", subject="person", covariates=["age"])
    assert design.cases == ["a", "b", "d", "f"]
    assert design.predictor.groups == ("ill", "well")
    assert design.predictor.values.tolist() == [1, 0, 1, 0]
    assert design.covariates[0].values.tolist() == [30, 41.5, 52, 33]
    assert design.people.tolist() == [0, 1, 0, 2]
    assert [note.rpartition(": ")[2] for note in design.notes] == ["e.", "c.", "x."]
