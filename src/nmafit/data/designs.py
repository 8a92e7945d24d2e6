"""What the words in a `design` column say of a study."""

import re

DENIED = r"\b(non|not|no|without|un|quasi|pseudo)[\W_]*(random|rct)"
RANDOMISED = r"random|\brct"
OBSERVATIONAL = (
    r"observational|cohort|registr(y|ies)|retrospective|historical|external|real.?world|single.?arm|case.?(control|series)"
    r"|before.{0,5}after|register\b|claims|database|(health|medical).record|chart.review|cross.?sectional|propensity"
    r"|non.?interventional|quasi.?experiment|uncontrolled|time.series|emulat|\b(obs|nrct|nrsi?|rwd|rwe|ehr)\b"
)


def is_unrandomised(design: str) -> bool:
    """True for "non-randomised" or "registry", but not for "registry-based randomised trial"."""
    words = design.casefold()
    return bool(re.search(DENIED, words) or (re.search(OBSERVATIONAL, words) and not re.search(RANDOMISED, words)))
