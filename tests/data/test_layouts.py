import shutil

import numpy as np
import pytest
from support.reading import CASES, LAYOUTS, assert_same, load, noted, refusal

ARMS = "gemtc_arm netmeta_wide metainsight_long metainsight_wide bugsnet_arm cinema_long cinema_wide stata_long"
ARM_FILES = [f"{name}.csv" for name in [*ARMS.split(), "stata_wide", "multinma_arm", "cochrane-data-rows"]]
CONTRASTS = "gemtc_relative multinma_contrast bugsnet_contrast netmeta_pairwise cinema_iv"
CONTRAST_FILES = [*(f"{name}.csv" for name in CONTRASTS.split()), "tsd_contrast.txt"]
CANONICAL = LAYOUTS / "canonical.csv"


@pytest.mark.parametrize("folder", [LAYOUTS, LAYOUTS / "continuous"], ids=["binary", "continuous"])
@pytest.mark.parametrize("name", [*ARM_FILES, "tsd_wide.txt", *CONTRAST_FILES])
def test_each_layout_equals_its_clean_twin(folder, name):
    twin = "canonical_contrast.csv" if name in CONTRAST_FILES else "canonical.csv"
    assert_same(load(folder / name), load(folder / twin))


@pytest.mark.parametrize("path", ["lecture_table.csv", "lecture_pasted.txt", CASES / "names_spaces.csv"])
def test_the_lectures_table_and_stray_spaces(path):
    assert_same(load(LAYOUTS / path), load(CANONICAL))


def test_the_clean_file_has_the_numbers_that_it_shows():
    network = load(CANONICAL)
    assert network.treatments == ("Placebo", "Velotan", "Brimezol", "Kestrafen")
    assert network.arm_counts.tolist() == [2, 2, 2, 3, 2, 2]
    assert network.column("events")[:3].tolist() == [14, 27, 31]
    assert network.line.tolist() == list(range(2, 15))
    assert network.notes == ()


def test_metainsights_covariate():
    found, expected = load(LAYOUTS / "metainsight_covariate.csv"), load(LAYOUTS / "canonical_covariate.csv")
    assert found.numbers["age"].tolist() == expected.numbers["age"].tolist()


def test_names():
    assert load(CASES / "numeric_codes.csv").treatments == ("2", "9", "10", "11")
    text = (CASES / "names_symbols.csv").read_text(encoding="utf-8")
    assert all(name in text for name in load(CASES / "names_symbols.csv").treatments)
    network = load(CASES / "names_case.csv")
    assert_same(network, load(CANONICAL))
    assert noted(network, "row 6", "'placebo' is read as 'Placebo'")


def test_what_the_models_deal_with_is_kept():
    repeated = load(CASES / "repeated_treatment.csv")
    assert (len(repeated.studies), len(repeated)) == (6, 14)
    assert noted(repeated, "rows 5, 6", "Birch 2013", "Velotan")
    assert load(CASES / "single_arm_study.csv").arm_counts.min() == 1
    assert len(load(CASES / "disconnected.csv").treatments) == 6


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("events_above_n", ["row 7 (Cedar 2014)", "88 events exceed n = 23"]),
        ("non_integer_counts", ["row 11 (Hazel 2018)", "row 12 (Hazel 2018)", "not a whole number"]),
        ("missing_sd", ["row 7 (Fir 2015)", "sd is missing", "--impute-sd"]),
        ("no_baseline_se", ["row 8 (Maple 2017)", "covariance", "--impute-baseline-se"]),
        ("inconsistent_variances", ["rows 5 to 7 (Maple 2017)", "Placebo is negative"]),
    ],
)
def test_faults_are_refused_with_row_study_and_cause(name, words):
    message = refusal(CASES / f"{name}.csv")
    assert all(word in message for word in [f"{name}.csv", *words])


def test_codes_take_their_names_from_a_table(file):
    listing = file((LAYOUTS / "tsd_wide.txt").read_text().split("\n", 1)[1], "listing.txt")
    assert load(listing).treatments == ("1", "2", "3", "4")
    named = load(listing, treatment_names=LAYOUTS / "treatments.csv")
    assert_same(named, load(CANONICAL))
    assert named.treatment_index("3") == named.treatment_index("brimezol") == 2
    assert "no name for" in refusal(listing, treatment_names=file("id,description\n1,A\n2,B\n"))


def test_a_listing_with_padding_follow_up_and_a_key_on_several_lines(file):
    network = load(
        file(
            "# 1 - Placebo\n# 2 - Drug 10 mg\n# 3 - Other\nlist(ns=2, nt=3)\n"
            "time[] t[,1] r[,1] n[,1] t[,2] r[,2] n[,2] t[,3] r[,3] n[,3] na[]\n"
            "5.8 1 4 50 2 6 51 NA NA 1 2 #MRC\n2 1 3 40 3 5 41 3 7 42 3 #MRC\nEND\n"
        )
    )
    assert network.treatments == ("Placebo", "Drug 10 mg", "Other")
    assert network.column("followup").tolist() == [5.8, 5.8, 2, 2, 2]
    assert network.studies == ("MRC (row 6)", "MRC (row 7)")


def test_a_listing_of_rates_and_one_of_arms_beside_contrasts(file):
    rates = load(file("t[,1] t[,2] E[,1] E[,2] r[,1] r[,2] na[]\n1 2 19.5 20 3 4 2\nEND"))
    assert (rates.kind, rates.column("exposure").tolist()) == ("rate", [19.5, 20])
    mixed = load(
        file(
            "t.a[,1] t.a[,2] y.a[,1] y.a[,2] se.a[,1] se.a[,2] na.a[]\n1 2 -1.2 -1.5 .5 .4 2\nEND\n"
            "t[,1] t[,2] y[,2] se[,2] na[]\n2 3 -0.35 0.44 2\nEND\n"
        )
    )
    assert mixed.kinds == ("continuous", "contrast")
    np.testing.assert_array_equal(mixed.column("diff"), [np.nan, np.nan, np.nan, -0.35])


def test_winbugs_arrays_are_filled_by_row(file):
    network = load(
        file(
            "list(ns=2, na=c(2,3), t=structure(.Data=c(1,2,NA, 1,2,3), .Dim=c(2,3)),\n"
            "r=structure(.Data=c(1,2,NA,3,4,5), .Dim=c(2,3)), n=structure(.Data=c(9,9,NA,8,8,8), .Dim=c(2,3)))"
        )
    )
    assert network.column("events").tolist() == [1, 2, 3, 4, 5]
    assert network.treatment.tolist() == [0, 1, 0, 1, 2]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("t[,1] t[,2] r[,1] r[,2] n[,1] n[,2] na[]\n1 2 3 4 9 9 3\n", "na is 3, but the row has 2 arms"),
        ("t[,1] t[,2] r[,1] r[,2] n[,1] n[,2] na[]\n1 2 3 4 9 2\n", "row 2: there are 6 values under 7"),
        ("Comparison A: X B: Y C: Z\nAB 1 / 9 2 / 9 3 / 9\n", "row 2: the comparison 'AB'"),
        ("Comparison,A: X,B: Y,C: Z\nAB,1/9,,3/9\n", "the counts are under AC"),
        ("id,t1,r1,n1,t2,r2,n2\n1,B,5,50,A,2,25\n1,C,6,50,A,3,25\n", "rows 2, 3 (1): the arm A has different"),
        ("study,treat1,treat2,diff,se\n1,A,B,1,.5\n", "--direction first-minus-second"),
        ("studlab,treat1,treat2,TE,seTE\n1,B,A,1,.5\n1,C,A,2,.5\n1,B,C,1,.5\n", "do not add up"),
        ("studlab,treat1,treat2,TE,seTE\n1,B,A,1,.5\n1,C,A,2,.5\n", "baseline arm's se is missing"),
        ("studlab,treat1,treat2,TE,seTE\n1,B,A,1,.5\n1,A,B,-1,.5\n", "given twice"),
        ("studlab,treat1,treat2,TE,seTE\n1,B,A,NA,.5\n", "row 2 (1): TE is missing"),
        ("study,treatment,mean,var\n1,A,1,.5\n1,B,2,.5\n", "could be an SE, an SD or a variance"),
        ("study,treatment,mean,variance,n\n1,A,1,.5,9\n1,B,2,.5,9\n", "of the patients or of their mean"),
        ("study,treatment,y,se\n1,A,,.5\n1,B,2,.6\n2,A,1,.5\n2,B,2,.6\n", "--columns diff=y"),
        ("study,treatment,y,se\n1,A,0,.5\n1,B,2,.6\n2,A,0,.5\n2,B,2,.6\n", "--columns diff=y"),
        ("study,treatment,r,n,E\n1,A,1,9,20\n1,B,2,9,30\n", "--outcome-type binary"),
        ("study,treatment,n,N\n1,A,1,9\n1,B,2,9\n", "could be the n"),
        ("study,medicine1,medicine2,r1,n1,r2,n2\n1,A,B,1,9,2,9\n", "which columns name the treatments"),
        ("study,dA,nA,dB,nB,dC,nCC\n1,1,9,2,9,.,.\n2,1,9,.,.,3,9\n", "lacks one of d, n"),
        ("Study,Treatment,diabetes,n,followup\nS,A,1,9,2\nS,B,2,8,2\n", "--outcome diabetes"),
        ("study,t1,r1,n1,t2,r2,n2,tt3,r3,n3\nS,A,1,9,B,2,9,C,3,9\n", "no column names the treatment of r3"),
        ("study,t1,r1,n1,t2,r2,n2\nS,A,1,9,B,2,9\nT,,,,,,\n", "row 3 (T): the row has no arm"),
        ("studyn,trtn,y,se,diff,se_diff\n1,1,1,.5,NA,.5\n1,2,3,.5,2,.7\n", "(continuous, contrast)"),
        ("study,t,r,n\n" + "S,A,1,9\nS,B,1,9\nT,A,1,9\nT,B,1,9\n" * 2, "every arm is there more than once"),
        ("study,t,mean,se,logor\nS,A,1,1,\nS,B,1,1,\nT,A,,,\nT,B,,1,1\n", "no measure of a continuous"),
    ],
)
def test_doubt_is_a_question_for_the_user(file, text, words):
    assert words in refusal(file(text))


def test_the_users_word_settles_it(file):
    pair = file("study,treat1,treat2,diff,se\n1,A,B,1,.5\n")
    for direction, treatments in [("first-minus-second", ("B", "A")), ("second-minus-first", ("A", "B"))]:
        network = load(pair, direction=direction)
        assert (network.treatments, network.column("diff")[1]) == (treatments, 1)
    variances = file("study,treatment,mean,var\n1,A,1,.25\n1,B,2,.04\n")
    assert load(variances, columns="variance=var").column("se").tolist() == [0.5, 0.2]
    both = file("study,treatment,r,n,E\n1,A,1,9,20\n1,B,2,9,30\n")
    assert load(both, outcome_type="rate").kind == load(both, columns="exposure=E").kind == "rate"
    assert load(both, outcome_type="binary").kind == "binary"
    own = file("Ref,medicine1,medicine2,dead1,size1,dead2,size2\nS,A,B,1,9,2,8\n")
    network = load(own, columns="study=Ref,treatment=medicine,events=dead,n=size")
    assert (network.treatments, network.column("n").tolist()) == (("A", "B"), [9, 8])
    assert "Did you mean 'Ref'" in refusal(own, columns="study=Reff")
    assert "Did you mean 'events'" in refusal(own, columns="event=dead")


@pytest.mark.parametrize(
    "text",
    [
        "study,treatment,comparator,event.e,n.e,event.c,n.c\nS,B,A,2,8,1,9\n",
        "Trial,Intervention,Control,Intervention events,Intervention N,Control events,Control N\nS,B,A,2,8,1,9\n",
        "study,arm1_treatment,arm1_events,arm1_n,arm2_treatment,arm2_events,arm2_n\nS,A,1,9,B,2,8\n",
        "study,treatment_a,events_a,n_a,treatment_b,events_b,n_b\nS,A,1,9,B,2,8\n",
        "study,d1,n1,trt1,d2,n2,trt2,d3,n3,trt3\nS,1,9,A,2,8,B,.,.,\n",
        "study,d_A,n_A,d_B,n_B,d_C,n_C,d_E,n_E\nS,1,9,2,8,.,.,.,.\n",
        'Study,"t[,1]","r[,1]","n[,1]","t[,2]","r[,2]","n[,2]",na[]\nS,A,1,9,B,2,8,2\nEND,,,,,,,\n',
        "s[] t[] r[] n[]\nS A 1 9\nS B 2 8\nEND\n",
        "Study,Arm,Events/N\nS,A,1/9\nS,B,2 / 8\n",
        "study,treatment,events,n,hr,control\nS,A,1,9,72,1\nS,B,2,8,70,0\n",
        "study,treatment,events,n\nS,A,1,9\n,B,2,8\n",
        '"study" "trt" "r" "n"\n"S" "A" 1 9\n"S" "B" 2 8\n',
        '"","study","trt","r","n"\n"1","S","A",1,9\n"2","S","B",2,8\n',
    ],
)
def test_other_ways_to_write_one_trial(file, text):
    network = load(file(text))
    assert (network.studies, network.treatments) == (("S",), ("A", "B"))
    assert (network.column("events").tolist(), network.column("n").tolist()) == ([1, 2], [9, 8])


def test_a_code_tells_apart_studies_of_one_name(file):
    network = load(file("study,id,t,r,n\nLi,1,A,1,9\nLi,1,B,2,9\nLi,2,A,3,9\nLi,2,C,4,9\n"))
    assert network.studies == ("Li (1)", "Li (2)")
    assert load(file("study,id,t,r,n\nLi,1,A,1,9\nLi,2,B,2,9\n")).studies == ("Li",)


def test_pairs_with_adjusted_effects_and_arms_use_the_effects_unless_told(file):
    path = file("studlab,treat1,treat2,TE,seTE,event1,n1,event2,n2\nS,B,A,0.5,1.3,2,8,1,9\n")
    assert load(path).kind == "contrast"
    assert noted(load(path), "--outcome-type binary")
    assert load(path, outcome_type="binary").column("events").tolist() == [2, 1]


def revman(file, rows=lambda text: text, settings=lambda text: text):
    name = "cochrane-overall-estimates-and-settings.csv"
    file(settings((LAYOUTS / name).read_text(encoding="utf-8")), "CD1-overall-estimates-and-settings.csv")
    return file(rows((LAYOUTS / "cochrane-data-rows.csv").read_text(encoding="utf-8")), "CD1-data-rows.csv")


def test_revman_needs_its_settings(tmp_path):
    alone = shutil.copy(LAYOUTS / "cochrane-data-rows.csv", tmp_path)
    assert "treatment names are missing" in refusal(alone)
    settings = LAYOUTS / "cochrane-overall-estimates-and-settings.csv"
    assert_same(load(alone, revman_settings=settings), load(CANONICAL))


def test_revman_outcomes_and_labels(file):
    path = revman(file, rows=lambda text: text.replace("6,1,Response", "6,1,Death"))
    assert "several outcomes: Response, Death" in refusal(path)
    assert len(load(path, outcome="response").studies) == 5
    unlabelled = revman(file, settings=lambda text: text.replace(",Velotan,Placebo,", ",Experimental,Control,"))
    assert_same(load(unlabelled), load(CANONICAL))
    blank = revman(file, settings=lambda text: text.replace(",Velotan,Placebo,", ",,,").replace(" versus ", "/"))
    assert "row 2 (Alder 2011): treatment names are missing" in refusal(blank)


def test_revman_inverse_variance_rows(file):
    def one_row(text):
        return text.split("\n")[0] + "\n1,1,OS,,X,S,2011,-0.5,0.2,0,0,0,0,0,0,0,0,0,0,100,0.606531,0.4,0.9,\n"

    def hazard(text):
        return text.replace("Dichotomous", "Inverse variance").replace("Odds Ratio", "Hazard Ratio")

    network = load(revman(file, one_row, hazard))
    assert (network.treatments, network.measure) == (("Placebo", "Velotan"), "log hazard ratio")
    assert (network.column("diff")[1], network.column("se")[1]) == (-0.5, 0.2)


def test_revman_observed_minus_expected_rows(file):
    def one_row(variance):
        return lambda text: text.split("\n")[0] + f"\n1,1,OS,,X,S,2011,{'0,' * 10}-8,{variance},100,0.6,0.4,0.9,\n"

    def hazard(text):
        return text.replace("Dichotomous", "O-E and Variance").replace("Odds Ratio", "Hazard Ratio")

    network = load(revman(file, one_row(16), hazard))
    assert (network.treatments, network.measure) == (("Placebo", "Velotan"), "log hazard ratio")
    assert (network.column("diff")[1], network.column("se")[1]) == (-0.5, 0.25)
    assert "row 2 (S): Variance is 0" in refusal(revman(file, one_row(0), hazard))
