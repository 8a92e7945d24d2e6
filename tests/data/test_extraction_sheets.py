"""Tables as reviewers lay them out. LibreOffice wrote files/merged.*, whose data are invented."""

import re
import zipfile

import numpy as np
import pytest
import xlsxwriter
from numpy.testing import assert_allclose
from scipy import stats
from support import run, run_json
from support.reading import LAYOUTS, assert_same, load, noted, refusal

from nmafit.data.columns.limits import LIMITS

PLAIN = "study,treatment,events,n\nS,P,14,120\nS,A,27,118\n"


@pytest.mark.parametrize("suffix", ["xlsx", "xls", "ods"])
def test_a_workbook_with_a_title_and_merged_cells(suffix):
    network = load(LAYOUTS.parent / f"merged.{suffix}")
    assert network.studies == ("Alder", "Birch", "Oak")
    assert network.line.tolist() == [4, 5, 6, 7, 8, 9]
    assert network.column("events").tolist() == [14, 27, 31, 44, 40, 3]
    assert network.column("Year").tolist() == [2001, 2001, 2003, 2003, 2003, 2005]


@pytest.mark.parametrize(
    "text",
    [
        "Review\nStudy,Arm 1,,,Arm 2,,\n,Treatment,Events,N,Treatment,Events,N\nS,P,14,120,A,27,118\n",
        ",,,Intervention,,Control,\nStudy,Treatment,Comparator,Events,Total,Events,Total\nS,A,P,27,118,14,120\n",
        "Study,Treatment,Outcome,\n,,Events,N\nS,P,14,120\nS,A,27,118\n",
        "Study,Treatment,Events,N\nStudy,Treatment,Events,N\nS,P,14,120\nS,A,27,118\n",
        '"t[,1]","t[,2]","r[,1]","r[,2]","n[,1]","n[,2]",na[]\nP,A,14,27,120,118,2\nEND,,,,,,\n',
        PLAIN + "# checked by AB, 2020\n",
    ],
)
def test_headers_in_two_rows_and_other_habits(file, text):
    assert_same(load(file(text)), load(file(PLAIN)))


def test_rows_set_aside_are_left_out_with_a_note(file, tmp_path):
    path = file(PLAIN + "#T,P,1,9\n# T,A,2,9\n#3,P,1,9\n#3,A,1,8\n\nSource: our review,,,\n")
    assert "row 4: '#T' could be a name" in refusal(path)
    network = load(path, hash_rows="comments")
    assert network.studies == ("S", "#3")
    assert noted(network, "rows 4, 5", "comment")
    assert noted(network, "row 9", "footnote")
    assert load(file(PLAIN + "\nOak 2015,,,\n")).not_reported == ("Oak 2015",)
    named = file("treatment,study,events,n\nP,#S,1,9\nA,#S,2,9\nP,T,1,8\nA,T,2,9\n")
    run("check", named, "--write", tmp_path / "out.csv")
    assert load(tmp_path / "out.csv").studies == ("#S", "T")


@pytest.mark.parametrize(
    "text",
    [
        "Author,Year,t,r,n\nLi,2001,P,1,9\nLi,2001,A,2,9\nLi,2005,P,3,9\nLi,2005,B,4,9\n",
        "Author,Year,t1,r1,n1,t2,r2,n2\nLi,2001,P,1,9,A,2,9\nLi,2005,C,3,9,B,4,9\n",
        "Author,Year,treat1,treat2,TE,seTE\nLi,2001,A,P,.3,.2\nLi,2005,B,P,.5,.3\n",
    ],
)
def test_one_author_in_two_years_is_two_trials(file, text):
    network = load(file(text))
    assert network.studies == ("Li (2001)", "Li (2005)")
    assert noted(network, "'Year' tells apart")


def test_years_that_are_not_a_trials_own_change_nothing(file):
    assert load(file("study,year,t,r,n\nS,2001,P,1,9\nS,2002,A,2,9\n")).studies == ("S",)
    rows = "".join(f"{study},{year},{arm},1,9\n" for study in "ST" for year in (2001, 2002) for arm in "PA")
    assert "more than once" in refusal(file("study,year,t,r,n\n" + rows))


def test_a_control_that_may_have_been_split_is_a_question(file):
    text = "id,t1,r1,n1,t2,r2,n2\nS,A,10,100,P,6,50\nS,B,12,104,P,6,50\n"
    assert "rows 2, 3 (S): the arm P is about 1/2" in refusal(file(text))
    assert load(file(text), shared_arms="whole").column("n").tolist() == [100, 50, 104]
    assert load(file(text + "S,B,12,104,A,10,100\n")).column("n").tolist() == [100, 50, 104]
    uneven = file(text.replace("104,P,6,50", "104,P,7,51"))
    assert "--shared-arms split" in refusal(uneven)
    network = load(uneven, shared_arms="split")
    assert (network.column("events").tolist(), network.column("n").tolist()) == ([10, 13, 12], [100, 101, 104])
    means = "id,t1,y1,sd1,n1,t2,y2,sd2,n2\nS,A,1,2,32,P,0,4,8\nS,B,1,2,32,P,0,4,8\n"
    assert load(file(means), shared_arms="split").column("se")[1] == 1
    assert "different numbers" in refusal(file(means.replace("0,4,8", "1,4,8", 1)), shared_arms="split")


@pytest.mark.parametrize(
    ("header", "cells", "level"),
    [
        ("HR,95% CI", "0.75,0.60-0.94", 0.95),
        ("HR,90% CI", "0.75,(0.60 to 0.94)", 0.9),
        ("HR (97.5% CI)", "0.75 (0.60 to 0.94)", 0.975),
        ("HR,Lower 90% CI,Upper 90% CI", "0.75,0.6,0.94", 0.9),
        ("hr,lower,upper,ci_level", "0.75,0.6,0.94,99%", 0.99),
    ],
)
def test_an_intervals_level_comes_from_its_heading(file, header, cells, level):
    network = load(file(f"study,treatment,comparator,{header}\nS,B,A,{cells}\n"))
    assert_allclose(network.column("se")[1], np.log(0.94 / 0.6) / (2 * stats.norm.ppf((1 + level) / 2)))


def test_further_headings(file):
    network = load(file("Study,Treatment,Mean (mmHg),SD (mmHg),N\nS,P,10,2,16\nS,A,14,4,16\n"))
    assert network.column("se").tolist() == [0.5, 1]
    assert "no events column" in refusal(file("Study,Treatment,Events (%),N\nS,P,10,200\nS,A,14,200\n"))
    fraction = file(PLAIN.replace("events,n", "n,N"), "fraction.csv")
    assert "--columns events=n,n=N" in refusal(fraction)
    assert_same(load(fraction, columns={"events": "n", "n": "N"}), load(file(PLAIN)))
    rates = load(file("study,treat1,treat2,event1,time1,event2,time2\nS,A,B,10,100.5,13,90\n"))
    assert (rates.kind, rates.column("exposure").tolist()) == ("rate", [100.5, 90])


def test_an_icc_typed_once_holds_for_its_study(file):
    network = load(file("study,treatment,events,n,cluster_size,icc\nS,P,10,200,21,0.05\nS,A,15,250,31,\n"))
    assert_allclose(network.column("n"), [100, 100])


def test_hedges_covariance_with_four_arms_says_how_near_it_is():
    n = np.array([20, 25, 30, 15])
    data = {"study": ["S"] * 4, "treatment": list("PABC"), "mean": [10, 14, 6, 18], "sd": [4] * 4, "n": n}
    network = load(data, measure="smd")
    g, se = np.nan_to_num(network.column("diff")), network.column("se")
    own = np.append(se[0] ** 2, se[1:] ** 2 - se[0] ** 2)
    a, b = np.triu_indices(4, 1)
    gap = np.abs(np.sqrt((own[a] + own[b]) / (1 / n[a] + 1 / n[b] + (g[a] - g[b]) ** 2 / 180)) - 1).max()
    assert noted(network, "rows 2, 3, 4, 5", f"more than {np.ceil(1000 * gap) / 10:g}%")
    assert not noted(load({name: held[:3] for name, held in data.items()}, measure="smd"), "nearest")


def test_fit_mentions_slips_and_check_lists_them_once(file):
    rows = ["a,P,1,4,50", "a,Velotan,2,4.2,50", "b,P,1,4,50", "b,Velotan,2,4.2,50", "c,P,1,.5,60", "c,Velotn,1,4,60"]
    path = file("\n".join(["study,treatment,mean,sd,n", *rows]))
    notes, shown = " ".join(run_json("fit", path, "--effects", "common")["notes"]), run("check", path).stdout
    for words in ("Is one trial there twice?", "Is it an SE?", "'Velotn' is much like"):
        assert (notes.count(words), shown.count(words)) == (1, 1)


def test_an_endless_row_is_refused(file):
    assert "bytes in a row" in refusal(file(PLAIN + "," * 2_100_000))
    assert "5,000 columns" in refusal(file(PLAIN + "," * 6_000))


@pytest.mark.parametrize(
    ("part", "end", "filling", "limit"),
    [
        ("xl/worksheets/sheet1.xml", "</sheetData>", " " * 50_000, "bytes in an unpacked workbook"),
        ("xl/worksheets/sheet1.xml", "</sheetData>", f"<row>{'<c><v>1</v></c>' * 300}</row>" * 100, "cells in a"),
        ("xl/sharedStrings.xml", "</sst>", "<si><t>a</t></si>" * 30_000, "cells in a"),
    ],
    ids=["spaces", "unplaced cells", "strings"],
)
def test_a_workbook_that_swells_is_refused_unopened(tmp_path, monkeypatch, part, end, filling, limit):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        book.add_worksheet().write("A1", "study")
    with zipfile.ZipFile(tmp_path / "a.xlsx") as old, zipfile.ZipFile(tmp_path / "b.xlsx", "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).decode().replace(end, filling * (name == part) + end))
    monkeypatch.setitem(LIMITS, next(what for what in LIMITS if what.startswith(limit)), 25_000)
    monkeypatch.delattr("python_calamine.CalamineWorkbook.from_filelike")
    assert refusal(tmp_path / "b.xlsx").startswith(f"{tmp_path / 'b.xlsx'} is past the limit of 25,000 {limit}")


@pytest.mark.parametrize(
    "text",
    [
        "study,dA,nA,dB,nB\nS,1,10,2,10\nT,3,10,4,12\nTOTAL,4,20,6,22\n",
        "Study,Exp events,Exp N,Control events,Control N\nS,1,9,2,9\nT,1,8,2,9\nTotal (95% CI),2,17,4,18\n",
        PLAIN + "Subtotal,P,14,120\nSubtotal,A,27,118\n",
        PLAIN + "S,Total,41,238\n",
    ],
)
def test_totals_never_count_as_evidence(file, text):
    assert re.search(r"row 4 \(.*row of totals", refusal(file(text)))


def test_a_trial_or_a_treatment_may_be_called_total(file):
    assert load(file(PLAIN + "TOTAL,Total,3,50\nTOTAL,Subtotal,4,50\n")).treatments[2:] == ("Total", "Subtotal")


def test_a_rows_caveat_goes_with_it(file):
    path = file("study,t,r,n,caveat\nS,P,1,9,\nS,A,2,9,\nT,P,1,8,T is simulated.\nT,A,2,9,\n")
    assert noted(load(path), "T is simulated")
    assert not noted(load(path, exclude="T"), "T is simulated")
    assert run_json("check", path)["covariates"] == []
