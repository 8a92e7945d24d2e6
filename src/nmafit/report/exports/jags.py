"""The same model in JAGS, with its data, so that an assessor can check a fit with a tool that they trust."""

from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from nmafit import __version__
from nmafit.data.convert.shared_error import loaded_arms
from nmafit.data.describe.caveats import stated_caveats
from nmafit.data.network import Network
from nmafit.errors import InputError, listing
from nmafit.files import PathLike, replacing
from nmafit.model.assemble import assemble
from nmafit.model.heterogeneity.variances import baseline_arms
from nmafit.model.model import Model
from nmafit.model.outcomes.scale import arm_estimates
from nmafit.model.priors import Prior
from nmafit.spec import Spec
from nmafit.spec.options import declared
from nmafit.spec.reading import Reading

STANDARD = {"effects", "link", "reference", "better", "heterogeneity", "ess", "seed", *declared(Reading)}
STANDARD |= {"prior_effect", "prior_baseline", "prior_tau"}
CHAINS = 4
MARK = "Written by nmafit"

TAU_PRIORS = {
    "normal": "dnorm({0}, pow({1}, -2)) T(0, )",
    "halfnormal": "dnorm(0, pow({0}, -2)) T(0, )",
    "halfcauchy": "dt(0, pow({0}, -2), 1) T(0, )",
    "halft": "dt(0, pow({1}, -2), {0}) T(0, )",
    "uniform": "dunif({0}, {1})",
    "lognormal": "dlnorm({0}, pow({1}, -2))",
    "lognormal_squared": "dlnorm({0} / 2, pow({1} / 2, -2))",
}
BOUNDED = """p[a] <- min(max({risk}, 1.0E-300), 1)
    possible[a] ~ dbern(step({risk}) * step(1 - {risk}))  # rules out a risk outside 0 to 1"""
RISKS = {
    "log": BOUNDED.format(risk="exp(eta[a])"),
    "identity": BOUNDED.format(risk="eta[a]"),
    "cloglog": "cloglog(p[a]) <- log_followup[a] + eta[a]",
    "logit": "logit(p[a]) <- eta[a]",
    "probit": "probit(p[a]) <- eta[a]",
}
LIKELIHOODS = {
    "binary": """{risk}
    events[a] ~ dbin(p[a], n[a])
    dev[a] <- 2 * (logdensity.bin(events[a], events[a] / n[a], n[a]) - logdensity.bin(events[a], p[a], n[a]))""",
    "rate": """log(expected[a]) <- log(exposure[a]) + eta[a]
    events[a] ~ dpois(expected[a])
    dev[a] <- 2 * (logdensity.pois(events[a], events[a]) - logdensity.pois(events[a], expected[a]))""",
    "continuous": """y[a] ~ dnorm(eta[a], pow(se[a], -2))
    dev[a] <- pow((y[a] - eta[a]) / se[a], 2)""",
}
ARMS = """  # Studies that report arms. A study's baseline, mu, is {level}.
  for (s in 1:n_baselines) {{
    mu[s] ~ dnorm({mean:.12g}, pow({sd:.12g}, -2))
    centre[s] <- {centre}
  }}
  for (a in 1:n_reported) {{
    eta[a] <- mu[baseline[a]] - centre[baseline[a]] + theta[arm[a]]
    {likelihood}
  }}"""
# Not dmnorm: with it, the glm module of JAGS 4.3 can give a wrong posterior.
CONTRASTS = """  # Studies that report contrasts. Those of a multi-arm study share the error of their baseline arm.
  for (c in 1:n_contrasts) {
    delta[c] <- theta[own[c]] - theta[against[c]]
    weight[c] <- 1 / max(pow(diff_se[c], 2) - pow(shared_se[block[c]], 2), 1.0E-9 * pow(diff_se[c], 2))
    diff[c] ~ dnorm(delta[c] + shared_se[block[c]] * error[block[c]], weight[c])
    gap[c] <- diff[c] - delta[c]
    pull[c] <- weight[c] * gap[c]
  }
  for (j in 1:n_blocks) {
    error[j] ~ dnorm(0, 1)
    block_dev[j] <- inprod(pull[start[j]:end[j]], gap[start[j]:end[j]]) -
      pow(shared_se[j] * sum(pull[start[j]:end[j]]), 2) / (1 + pow(shared_se[j], 2) * sum(weight[start[j]:end[j]]))
  }"""
EFFECTS = """  # Each effect against the reference has the prior normal({mean:.6g}, {sd:.6g}){alike}.
  d[reference] <- 0
  shared {shared}
  for (k in 1:n_others) {{
    d[other[k]] ~ dnorm(shared, pow({own:.12g}, -2))
  }}"""
RANDOM = """  # An arm's random effect has the variance share * tau^2. With a half on every arm, each contrast has
  # the variance tau^2 and any two in a study the correlation 0.5, as in NICE TSD 2.
  tau ~ {prior}
  for (i in 1:n_arms) {{
    z[i] ~ dnorm(0, 1)
    theta[i] <- d[treatment[i]] + sqrt(share[i]) * tau * z[i]
  }}"""
COMMON = """  for (i in 1:n_arms) {
    theta[i] <- d[treatment[i]]
  }"""

Values = dict[str, Any]


def check_jags(network: Network, spec: Spec, folder: PathLike) -> dict[str, str]:
    """Refuses a model or a folder that `write_jags` could not write. Gives the text of each file."""
    files, home = jags_files(network, spec), Path(folder)
    if not home.parent.is_dir() or (home.exists() and not home.is_dir()):
        raise InputError(f"Cannot write to the folder {home}: it is a file, or there is no folder {home.parent}.")
    is_ours = (home / "model.bug").is_file() and (home / "model.bug").read_bytes().startswith(f"# {MARK}".encode())
    if not is_ours and (taken := [name for name in files if (home / name).exists()]):
        raise InputError(f"Will not write to {home}: it has {listing(taken)} that nmafit did not write.")
    return files


def write_jags(network: Network, spec: Spec, folder: PathLike) -> list[Path]:
    """Writes the files, which `jags run.jags` runs inside the folder. It needs no fit."""
    files, home = check_jags(network, spec, folder), Path(folder)
    home.mkdir(exist_ok=True)
    with ExitStack() as stack:
        for name, text in files.items():
            stack.enter_context(replacing(home / name, network.inputs)).write_text(text, encoding="utf-8")
    return [home / name for name in files]


def jags_files(network: Network, spec: Spec) -> dict[str, str]:
    model = _standard_model(network, spec)
    data: Values = {}
    start: Values = {}
    blocks = [_effects(model, data, start), _heterogeneity(model, data, start)]
    deviances = []
    if model.outcome.kind != "contrast":
        blocks.append(_arms(model, spec, data, start))
        deviances.append("sum(dev)")
    if "contrast" in model.network.kinds:
        blocks.append(_contrasts(model.network, data))
        deviances.append("sum(block_dev)")
    heading = [f"{MARK} {__version__}. d[k] is the {model.outcome.measure.name} against the reference, for:"]
    heading += [f"  {number}: {' '.join(name.split())}" for number, name in enumerate(model.effect_names, 1)]
    heading += [" ".join(caveat.split()) for caveat in stated_caveats(network)]
    text = "".join(f"# {line}\n" for line in heading)
    text += "model {\n" + "\n\n".join([*blocks, f"  resdev <- {' + '.join(deviances)}"]) + "\n}\n"
    files = {"model.bug": text, "data.R": r_dump(data), "run.jags": _script(bool(model.hyperparameter_names))}
    for chain in range(1, CHAINS + 1):
        seed = (spec.seed * CHAINS + chain) % 2**31
        files[f"inits{chain}.R"] = r_dump(start | {".RNG.seed": seed}) + '".RNG.name" <- "base::Mersenne-Twister"\n'
    return files


def r_dump(variables: Mapping[str, Any]) -> str:
    """R's dump format, in which arrays are column-major. NaN is missing."""
    lines = []
    for name, value in variables.items():
        array = np.asarray(value, float)
        cells = ("NA" if np.isnan(one) else repr(one).removesuffix(".0") for one in array.ravel("F").tolist())
        text = f"c({', '.join(cells)})"
        if array.ndim > 1:
            text = f"structure({text}, .Dim=c({', '.join(map(str, array.shape))}))"
        lines.append(f'"{name}" <- {text}\n')
    return "".join(lines)


def _standard_model(network: Network, spec: Spec) -> Model:
    def refuse(what: str) -> InputError:
        return InputError(
            f"There is no JAGS model for {what}. One is written for consistency models of a connected network of "
            "binary, rate, continuous or contrast data. The draws of any model can be exported."
        )

    if further := [name for name in spec.given() if name not in STANDARD]:
        raise refuse(listing("--" + name.replace("_", "-") for name in further))
    if network.kind not in (*LIKELIHOODS, "contrast") or network.patients:
        raise refuse("patient rows" if network.kind in LIKELIHOODS else f"{network.kind} outcomes")
    if (loaded := loaded_arms(network)).any():
        raise refuse(f"the exact covariance of Hedges' g in {network.where(loaded)}")
    model = assemble(network, spec)
    if model.reference is None or model.effect_names != network.treatments or any(network.texts.get("background", ())):
        raise refuse("effects that are built from terms or background therapy")
    if model.comparable().any() or len(model.names) != len(model.effect_rows) - 1:
        raise refuse("a disconnected network")
    counts = np.nan_to_num([model.network.column("events"), model.network.column("n") * (network.kind == "binary")])
    if network.kind in ("binary", "rate") and (broken := (counts % 1 != 0).any(0)).any():
        raise refuse(f"counts that are not whole, as in {model.network.where(broken)}")
    return model


def _effects(model: Model, data: Values, start: Values) -> str:
    count, reference = len(model.effect_rows), model.effect_index(model.reference or "")
    others = np.delete(np.arange(count), reference)
    data |= {"reference": reference + 1, "other": others + 1, "n_others": len(others)}
    start["d"] = np.where(np.arange(count) == reference, np.nan, 0)
    covariance, mean = np.linalg.inv(model.problem.prior_precision), float(model.problem.prior_mean[0])
    variance, shared = float(covariance[0, 0]), float(covariance[0, 1]) if len(others) > 1 else 0.0
    return EFFECTS.format(
        mean=mean,
        sd=variance**0.5,
        alike=", as has any other contrast" * bool(shared),
        shared=f"~ dnorm({mean:.12g}, pow({shared**0.5:.12g}, -2))" if shared else f"<- {mean:.12g}",
        own=(variance - shared) ** 0.5,
    )


def _heterogeneity(model: Model, data: Values, start: Values) -> str:
    network, arm_sd = model.network, model.problem.arm_sd
    data |= {"n_arms": len(network), "treatment": network.treatment + 1}
    if arm_sd is None:
        return COMMON
    prior: Prior = next(used.prior for used in model.priors if used.parameter.startswith("tau"))
    if prior.family not in TAU_PRIORS:
        raise InputError(f"There is no JAGS model for the prior {prior}.")
    data["share"] = np.square(arm_sd.factor).round(12)
    start |= {"z": np.zeros(len(network)), "tau": model.problem.hyperparameters[0].typical}
    return RANDOM.format(prior=TAU_PRIORS[prior.family].format(*(f"{value:.12g}" for value in prior.values)))


def _arms(model: Model, spec: Spec, data: Values, start: Values) -> str:
    network, problem = model.network, model.problem
    kind, link = model.outcome.kind, model.outcome.link
    arms = np.flatnonzero(network.of_kind(kind))
    studies, baseline = np.unique(network.study[arms], return_inverse=True)
    first = network.first_arm[studies] + 1
    data |= {"n_baselines": len(studies), "n_reported": len(arms), "arm": arms + 1, "baseline": baseline + 1}
    data["first"] = first
    level, centre = "that of its first-listed arm", "d[treatment[first[s]]]"
    if spec.heterogeneity != "uncorrelated":
        level, centre = "the average of its arms", "mean(d[treatment[first[s]:last[s]]])"
        data["last"] = first + network.arm_counts[studies] - 1
    columns = {"binary": ("events", "n"), "rate": ("events", "exposure"), "continuous": ("mean", "se")}[kind]
    data |= {"y" if name == "mean" else name: network.column(name)[arms] for name in columns}
    if kind == "binary" and link == "cloglog":
        data["log_followup"] = problem.offset[arms]
    if kind == "binary" and link in ("log", "identity"):
        data["possible"] = np.ones(len(arms))
    start["mu"] = np.bincount(baseline, arm_estimates(network, model.outcome)[0][arms]) / np.bincount(baseline)
    mean, sd = (float(prior.factor[studies[0]]) for prior in (problem.study_mean, problem.study_sd))
    likelihood = LIKELIHOODS[kind].format(risk=RISKS[link])
    return ARMS.format(level=level, centre=centre, mean=mean, sd=sd, likelihood=likelihood)


def _contrasts(network: Network, data: Values) -> str:
    diff, se, bases = network.column("diff"), network.column("se"), baseline_arms(network)
    own = np.flatnonzero(network.of_kind("contrast") & ~np.isnan(diff))
    studies, start, block, sizes = np.unique(network.study[own], True, True, True)
    data |= {"n_contrasts": len(own), "own": own + 1, "against": bases[network.study[own]] + 1, "block": block + 1}
    data |= {"diff": diff[own], "diff_se": se[own], "shared_se": np.where(sizes > 1, se[bases[studies]], 0)}
    data |= {"n_blocks": len(studies), "start": start + 1, "end": start + sizes}
    return CONTRASTS


def _script(has_tau: bool) -> str:
    commands = [
        "load glm",
        'model in "model.bug"',
        'data in "data.R"',
        f"compile, nchains({CHAINS})",
        *(f'parameters in "inits{chain}.R", chain({chain})' for chain in range(1, CHAINS + 1)),
        "initialize",
        "update 2000",
        *(f"monitor {node}" for node in ("d", *["tau"] * has_tau, "resdev")),
        "update 10000",
        "coda *",
        "exit",
    ]
    return "\n".join(commands) + "\n"
