import pytest
from support import run, run_json
from support.reading import CASES, LAYOUTS, assert_same, load


def test_text():
    printed = run("check", CASES / "disconnected.csv").stdout
    for words in ("one row for each arm", "7 studies, 15 arms, 6 treatments, 1,906 patients", "Surgery; Splint"):
        assert words in printed


def test_totals_and_covariates():
    found = run_json("check", LAYOUTS / "metainsight_covariate.csv")
    assert found["treatments"][0] == {"treatment": "Placebo", "studies": 4, "arms": 4, "patients": 559, "events": 76}
    pair = {"treatment": "Velotan", "against": "Placebo", "studies": 2}
    assert found["comparisons"][0] == pair | {"patients": 653, "events": 116}
    ages = {"covariate": "age", "missing": 0, "mean": pytest.approx(57.6), "lowest": 54.2, "highest": 61}
    assert found["covariates"][0] == pair | ages
    assert (len(found["comparisons"]), found["network"]["parts"], found["suspicious"]) == (6, 1, [])
    assert run_json("check", CASES / "repeated_treatment.csv")["comparisons"] == found["comparisons"]


def test_a_single_arm_is_no_slip_where_its_design_says_that_it_is_no_trial(file):
    text = "study,design,treatment,events,n\nS,rct,A,7,70\nS,rct,B,3,60\n"
    text += "T,Before-after,B,5,50\nU,rct,B,6,50\nV,,B,8,50\n"
    assert [row["study"] for row in run_json("check", file(text))["suspicious"]] == ["U", "V"]


def test_suspicious_rows(file):
    text = (LAYOUTS / "continuous" / "canonical.csv").read_text().replace("-1.2,4,64", "-1.2,0.5,64")
    text += "Copy,Velotan,-2.1,4.62,121\nCopy,Placebo,-0.8,4.4,100\n"
    text += "New,Velotna,1,4,50\nNew,Drug A,1,4,50\nNew,Drug B,1,4,50\n"
    found = {row["rows"]: row["finding"] for row in run_json("check", file(text))["suspicious"]}
    assert found.keys() == {"2", "15, 16", "17"}
    assert "Is it an SE?" in found["2"]
    assert "those of Beech 2014" in found["15, 16"]
    assert "'Velotna' is much like 'Velotan'" in found["17"]


@pytest.mark.parametrize(
    "text",
    [
        (LAYOUTS / "tsd_contrast.txt").read_text(),
        (LAYOUTS / "continuous" / "stata_wide.csv").read_text(),
        (CASES / "names_symbols.csv").read_text(encoding="utf-8"),
        "study,treatment,hr,lower,upper,events,n\nS,A,,,,,\nS,B,.75,.6,.94,,\nT,A,,,,7,70\nT,B,,,,3,60\n",
        "study,treatment,events,n,design_effect\nS,A,7,70,1.3\nS,B,3,60,1.3\n",
        "study,treatment,y,exposure\nS,A,1,2\nS,A,0,2\nS,B,3,2\nS,B,3,1\n",
    ],
)
def test_the_written_table_reads_back_the_same(file, tmp_path, text):
    assert run("check", file(text), "--write", tmp_path / "out.csv").exit_code == 0
    written, original = load(tmp_path / "out.csv"), load(file(text))
    assert_same(written, original)
    assert (written.measure, written.studies) == (original.measure, original.studies)


def test_writing_keeps_text_as_text(file, tmp_path):
    run("check", file("study,treatment,mean,se,=x\n=1+1,@A,-1,1,-a\n=1+1,+B,2,1,b\n"), "--write", tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text().splitlines()[:2] == ["study,treatment,mean,se,'=x", "'=1+1,'@A,-1,1,'-a"]
    assert load(tmp_path / "out.csv").treatments == ("@A", "+B")


def test_no_input_is_overwritten(file, tmp_path):
    names = ["cochrane-data-rows.csv", "cochrane-overall-estimates-and-settings.csv"]
    rows, settings = (file((LAYOUTS / name).read_bytes(), name) for name in names)
    (tmp_path / "link.csv").symlink_to(rows)
    for target in (rows, settings, tmp_path / "link.csv"):
        result = run("check", rows, "--write", target)
        assert (result.exit_code, result.stdout) == (2, "")
        assert "one of the inputs" in result.stderr
    assert [rows.read_bytes(), settings.read_bytes()] == [(LAYOUTS / name).read_bytes() for name in names]
