"""Any simulated network reads back the same from any layout, and a mangled file never gives a traceback."""

import csv
import io
import os
import random
from contextlib import suppress
from itertools import combinations

import numpy as np
import pytest
from support.reading import CASES, LAYOUTS, assert_same, load

from nmafit.data.describe.summary import describe
from nmafit.data.read import read, read_as_told
from nmafit.errors import InputError
from nmafit.spec.reading import Reading

ROUNDS = int(os.environ.get("NMAFIT_ROUNDS", "1"))
NAMES = ["Placebo", "Drug 10 mg", "A+B", "β-blocker, oral", 'The "new" one', "5-FU", "x;y", "Control"]


def simulated(rng):
    """Studies as lists of (treatment, events, n, mean, se)."""
    return [
        [
            (name, rng.randint(0, 20), rng.randint(20, 3000), round(rng.gauss(0, 9), 2), rng.randint(10, 99) / 100)
            for name in rng.sample(NAMES, rng.choice([2, 2, 3, 5]))
        ]
        for _ in range(rng.randint(1, 8))
    ]


def long(studies, header=("study", "treatment", "events", "n"), pick=slice(1, 3)):
    return [header, *([f"S{place}", arm[0], *arm[pick]] for place, arms in enumerate(studies) for arm in arms)]


def wide(studies):
    header = ["Study", *(f"{stem}.{arm}" for arm in range(1, 6) for stem in "TRN")]
    rows = ([f"S{place}", *(cell for arm in arms for cell in arm[:3])] for place, arms in enumerate(studies))
    return [header, *((row + ["NA"] * 15)[:16] for row in rows)]


def stata(studies):
    rows = [["study", *(stem + name for name in NAMES for stem in "dn")]]
    for place, arms in enumerate(studies):
        own = {arm[0]: arm[1:3] for arm in arms}
        rows.append([place, *(cell for name in NAMES for cell in own.get(name, ".."))])
    return rows


def each_pair(studies):
    return ((place, *pair) for place, arms in enumerate(studies) for pair in combinations(arms, 2))


def paired_arms(studies):
    return [["id", "t1", "r1", "n1", "t2", "r2", "n2"], *([at, *a[:3], *b[:3]] for at, a, b in each_pair(studies))]


def relative(studies):
    rows = [["study", "treatment", "diff", "std.err"]]
    for place, (base, *others) in enumerate(studies):
        rows.append([place, base[0], "NA", base[4]])
        rows += [[place, arm[0], arm[3] - base[3], float(np.hypot(arm[4], base[4]))] for arm in others]
    return rows


def paired_effects(studies):
    rows = ([at, a[0], b[0], a[3] - b[3], float(np.hypot(a[4], b[4]))] for at, a, b in each_pair(studies))
    return [["studlab", "treat1", "treat2", "TE", "seTE"], *rows]


def saved(rows, rng):
    """The rows in any order, and with any separator and decimal mark."""
    header, *body = rows
    rng.shuffle(body)
    order, separator = rng.sample(range(len(header)), len(header)), rng.choice(",;\t")
    mark = rng.choice(".,") if separator == ";" else "."
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator)
    for row in (header, *body):
        writer.writerow(f"{row[at]:.12f}".replace(".", mark) if isinstance(row[at], float) else row[at] for at in order)
    return text.getvalue()


@pytest.mark.parametrize(
    ("layout", "twin"), [(long, long), (wide, long), (stata, long), (paired_arms, long), (paired_effects, relative)]
)
def test_any_network_reads_back_the_same(file, layout, twin):
    for seed in range(40 * ROUNDS):
        rng = random.Random(seed)
        studies = simulated(rng)
        header, *rows = twin(studies)
        expected = load(dict(zip(header, zip(*rows, strict=True), strict=True)))
        assert len(expected) == sum(map(len, studies))
        assert_same(load(file(saved(layout(studies), rng))), expected)


SAMPLES = [path.read_bytes() for path in sorted([*LAYOUTS.rglob("*.*"), *CASES.iterdir()])] + [
    b"study,treatment,comparator,hr,lower,upper,events,n\nS,B,A,.75,.6,.94,,\nT,A,,,,,7,70\nT,B,,,,,3,60\n",
    b"study,treatment,mean,lower,upper,n,cluster_size,icc\nS,A,5,4,6,16,5,.1\nS,B,5,4,6,16,5,.1\n",
    b"Study,Year,Arm 1,,,Arm 2,,\n,,T,Events,N,T,Events,N\nS,2001,A,9,80,P,6,40\nS,2001,B,8,80,P,6,40\n\nKey: none\n",
    b"Study,T,N,Mean (kg),90% CI,Year\n# a,b\nS,A,20,5,4 to 6,2001\nS,B,20,-2,-3--1,2001\n",
    b"study,t,mean,sd,n\nS,A,1,2,20\nS,B,2,2,30\nS,C,4,3,25\nS,D,9,2,10\n",
    b"study,treatment,y,age\nS,A,1,50\nS,A,0,51\nS,B,1,52\nS,B,1,53\nS,B,0,54\n",
    b"study,treatment,time,status,time2\nS,A,1,0,\nS,A,2,1,\nS,B,3,3,4\nS,B,1,2,\nS,B,5,1,\n",
]
SCRAPS = [
    b"",
    b",",
    b"\n",
    b'"',
    b"NA",
    b"0",
    b"-1",
    b"1e99",
    b"1e-99",
    b"\xff",
    b"\0",
    b"#",
    b"/",
    b";",
    b" ",
    b"nan",
    b"n",
]
OPTIONS = [
    *[{}] * 6,
    {"measure": "smd"},
    {"impute_sd": True, "impute_baseline_se": True},
    {"exclude_treatment": "Placebo"},
    {"only": "treatment!=Placebo"},
    {"outcome": "events"},
    {"shared_arms": "split"},
    {"outcome_type": "contrast"},
    {"categories": "events", "cumulative": True},
]


def mangled(content, rng):
    for _ in range(rng.randint(1, 3)):
        mark = rng.choice([b",", b",", b"\n", b"\t", None])
        parts = content.split(mark) if mark else [content[at : at + 1] for at in range(len(content))]
        if parts:
            parts[rng.randrange(len(parts))] = rng.choice([rng.choice(SCRAPS), rng.choice(parts)])
        content = (mark or b"").join(parts)
    return content[: rng.randrange(len(content) + 1)] if rng.random() < 0.1 else content


@pytest.mark.filterwarnings("error")
def test_a_mangled_file_gives_a_sound_network_or_a_clear_error(file):
    settings = LAYOUTS / "cochrane-overall-estimates-and-settings.csv"
    for seed in range(1500 * ROUNDS):
        rng = random.Random(seed)
        path, options = file(mangled(rng.choice(SAMPLES), rng)), rng.choice(OPTIONS)
        if rng.random() < 0.1:
            options = options | {"ipd": file(mangled(rng.choice(SAMPLES[-2:]), rng), "ipd.csv")}
        with suppress(InputError):
            # The search for hints reads a file many times over, so only some files get one.
            reader = read_as_told if seed % 10 else read
            network = reader(path, Reading.of(revman_settings=settings, **options))
            assert describe(network)
            assert all(network.studies + network.treatments), seed
            assert (network.column("events") <= network.column("n"))[network.of_kind("binary")].all(), seed
            weighed = network.of_kind("continuous") | ~np.isnan(network.column("diff"))
            assert (network.column("se") > 0)[weighed & ~network.has_patients].all(), seed
