"""The headings under which other tools and papers give each column.

Headings are written as `heading_key` leaves them. A column's own name comes first, then each group in
turn; two columns from one group are a question for the user.
"""

SHARED = {
    "study": (
        "studyc studlab studyname studylabel trial trialname",
        "studyid studyn trialid studyno studynumber authoryear",
        "author firstauthor",
        "id",
    ),
    "treatment": (
        "trtc treatmentname trtname treatmentlabel",
        "trt treat t tx treatments intervention drug drugs therapy regimen armname",
        "trtn treatmentid treatmentcode trtid",
    ),
    "class": ("treatmentclass trtclass treatclass drugclass",),
    "design": ("studydesign", "studytype typeofstudy trialdesign"),
    "background": ("backgroundtherapy",),
    "terms": (),
    "outcome": ("outcomename endpoint",),
    "exposure": (),
    "y": (),
}

ARMS = {
    "events": ("r responders event cases nevents numberofevents noofevents eventcount eventsn eventstotal rn nn",),
    "n": ("samplesize total ntotal totaln patients participants npatients numberofpatients",),
    "followup": ("followuptime",),
    "mean": ("meanchange meansd meanse mean95%ci",),
    "sd": ("stddev stdev standarddeviation",),
    "se": ("stderr stderror standarderror sem sei",),
    "diff": ("difference differences te logte lnte md smd meandifference loghr lnhr logor lnor lor logrr lnrr",),
    "se_diff": ("sediffs sete selogte selnte semd sesmd seloghr selnhr selogor selnor selor selogrr selnrr",),
    "variance": (),
    "se_baseline": ("baselinese searm1 sebase",),
    "variance_baseline": ("vararm1 varbaseline baselinevariance",),
    "hr": ("hazardratio hr95%ci hazardratio95%ci",),
    "or": ("oddsratio or95%ci oddsratio95%ci",),
    "rr": ("riskratio relativerisk rr95%ci riskratio95%ci",),
    "lower": (
        "lci lcl ll lb cilower cilo lowerci cilow lowci lowerbound cilb cistart lowerlimit lower95 lower95% "
        "lower95ci lower95%ci 95%cilower ci95lower l95 conflow hrlower lowerhr orlower rrlower",
    ),
    "upper": (
        "uci ucl ul ub ciupper cihi upperci cihigh highci upperbound ciub ciend upperlimit upper95 upper95% "
        "upper95ci upper95%ci 95%ciupper ci95upper u95 confhigh hrupper upperhr orupper rrupper",
    ),
    "ci_level": ("conflevel confidencelevel",),
    "design_effect": ("deff",),
    "cluster_size": ("meanclustersize averageclustersize",),
    "icc": (),
    "comparator": ("control comparatorname controltreatment versus vs",),
}

SURVIVAL = {
    "time": ("eventtime survtime survivaltime",),
    "status": ("event eventstatus",),
    "time2": (),
    "entry": ("entrytime",),
}

PATIENT_OUTCOMES = ("outcome", "response", "responder", "event", "events", "r")
"""What `y` may be called."""

SIDES = (
    ("experimental", "exp", "e", "intervention", "int", "treatment", "treated", "treat", "trt", "t", "active"),
    ("control", "ctrl", "ctl", "con", "c", "comparator", "comp"),
)
"""Words that mark a column as the treatment's or the comparator's."""

STUBS = (
    ("mean", "sd", "n"),
    ("y", "sd", "n"),
    ("mean", "se"),
    ("events", "exposure"),
    ("events", "n"),
    ("event", "n"),
    ("d", "n"),
    ("r", "n"),
)
"""Sets of variables that a treatment's name may follow."""

FALLBACKS = {
    "study": "name",
    "treatment": "arm group",
    "events": "d deaths responses",
    "exposure": "e py personyears patientyears pyears pyrs persontime",
    "n": "nrandomised nrandomized norandomised norandomized numberrandomised numberrandomized randomised randomized "
    "nanalysed nanalyzed armsize groupsize",
    "y": "yi",
    "diff": "effect",
    "variance": "vi",
}
"""Headings that are as often covariates. They count only where the table is incomplete without them."""

NAMED_EVENTS = "responders responses cases deaths mortality remitters remissions relapses dropouts withdrawals"
"""Headings that each name an outcome of their own, so that two of them are a question."""

MISSING = ("missing", "nmissing", "missingn", "missingparticipants", "lost", "losttofollowup", "ltfu", "mod")
"""Headings of the participants who have no outcome."""

INDIRECT = ("non_events", "percent", "proportion")
"""Roles from which `n` or `events` follow. Only the user's word gives a column one, unless it is among `NON_EVENTS`."""
NON_EVENTS = ("nonevents", "nonevent", "nonresponders", "nonresponse", "noncases")

TIMES = ("time", "timepoint", "visit", "followup", "week", "weeks", "month", "months", "day", "days")

MEASURES = {
    "log hazard ratio": "hr loghr lnhr",
    "risk difference": "rd",
    "log odds ratio": "or logor lnor lor",
    "log risk ratio": "rr logrr lnrr",
    "mean difference": "md meandifference",
    "standardised mean difference": "smd",
}

INTERVALS = ("ci", "95%ci", "ci95%", "ci95", "95ci", "confidenceinterval", "95%confidenceinterval")
"""A column that holds both ends. In a heading, any other level may stand for 95%."""
WITH_UNITS = ("mean", "sd", "se", "n", "events", "exposure")
"""Roles whose heading may end in a unit, as `Mean (mmHg)` does."""

LABELS = ("class", "design", "background", "terms")
"""Columns that are text even where they hold digits."""
COUNTS = ("events", "n")
NUMERIC = ("exposure", *(role for role in ARMS if role != "comparator"))
RATIOS = ("hr", "or", "rr")
ESTIMATES = ("events", "mean", "y", "diff", *RATIOS)
SPREADS = ("se", "sd", "se_diff", "variance", "lower")
"""Any of these gives an estimate its precision."""
ARM_ROLES = SHARED | ARMS
ROLES = ARM_ROLES | SURVIVAL
