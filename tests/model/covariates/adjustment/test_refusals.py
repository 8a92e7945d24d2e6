import pytest
from support import run
from support.population_trials import simulate


def arms(**cells):
    return lambda trials: trials.arms[1].update(cells)


def patient(**cells):
    return lambda trials: trials.patients[3].update(cells)


@pytest.mark.parametrize(
    ("spoil", "flags", "message"),
    [
        (arms(age_mean=""), [], "row 3 (AC): age_mean is missing"),
        (arms(age_sd=""), [], "row 3 (AC): age_sd is missing"),
        (arms(age_sd=-1), [], "below zero"),
        (arms(male=1.5), [], "must be a proportion"),
        (arms(**{"class": "other"}), [], "more than one class"),
        (
            patient(age=""),
            [],
            "row 5: age is missing. Fill these in or, to leave such patients out, give --complete-cases age",
        ),
        (None, ["--adjust", "agee"], "Did you mean"),
        (None, ["--adjust", "AGE"], "twice"),
        (None, ["--adjust", "class"], "holds text"),
        (None, ["--adjust", "y"], "is the outcome"),
        (None, ["--link", "log"], "cannot use --link log"),
        (None, ["--regress", "age"], "regression of its own"),
        (None, ["--prognostic", "weight"], "--prognostic"),
        (None, ["--margins", "age=weibull"], "Choose from"),
        (None, ["--margins", "male=gamma"], "bernoulli"),
        (arms(age_sd=60), ["--margins", "age=beta"], "no beta distribution"),
        (None, ["--correlations", "age:male=2"], "between -1 and 1"),
        (None, ["--integration-points", "100"], "power of two"),
        (None, ["--target", "age=50"], "needs the mean of male"),
        (None, ["--target", "age=50,male=60"], "needs a proportion"),
        (None, ["--target", "age=old,male=0.5"], "one number for age"),
        (None, ["--target-baseline", "AB"], "needs a population"),
        (None, ["--target-study", "AB", "--target-baseline", "beta(0,1)"], "must be above zero"),
        (None, ["--target-study", "nowhere"], "--target-study"),
    ],
)
def test_bad_input_is_refused_with_its_cause(tmp_path, spoil, flags, message):
    trials = simulate(n=30)
    if spoil:
        spoil(trials)
    data, options = trials.files(tmp_path)
    result = run("fit", data, "--ipd", options["ipd"], "--adjust", "age,male", *flags)
    assert result.exit_code == 2 and message in result.stderr, result.stderr


@pytest.mark.parametrize("command", [["fit", "--target-study", "AB"], ["populations"], ["maic"], ["stc"]])
def test_covariates_must_be_named(tmp_path, command):
    data, options = simulate(n=30).files(tmp_path)
    result = run(*command, data, "--ipd", options["ipd"])
    assert result.exit_code == 2 and "--adjust" in result.stderr
