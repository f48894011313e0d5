"""What `compare` found, as sentences for the report and the terminal alike."""

from itertools import islice

import pandas as pd

from protloc.comparison.findings import Findings, Record
from protloc.core.text import count_of, some_of
from protloc.measurement.catalogue import TISSUE_SCORES, label_of, measure_of
from protloc.measurement.ratio import compartment_of
from protloc.report.dissent import REPLICATE, unmoved_replicates
from protloc.report.wording import MAX_SENTENCES, ON_MEMBRANE
from protloc.stats.changes import (
    CANDIDATE,
    FALSE_DISCOVERY_RATE,
    PATTERN,
    RATIO,
    SCORE_PREFIX,
    SCORES,
)
from protloc.stats.comparisons import CONFOUNDED, ONE_REPLICATE, cells_of
from protloc.stats.effects import PROFILE

#: At most so many further measurements are put into words.
MOST_PHRASES = 3
#: Cells that spread or round up change the dispersion by up to this share.
RESHAPED = 0.15


def measure_name(measure: str, unit: str) -> str:
    if measure.startswith(SCORE_PREFIX):
        return f"Score for {measure.removeprefix(SCORE_PREFIX)}"
    return "Feature profile" if measure == PROFILE else label_of(measure, unit)


def amount(value: float, sign: str = "") -> str:
    """With two decimals, or none from 100 on."""
    return "" if pd.isna(value) else f"{value:{sign}z,.{0 if abs(value) >= 100 else 2}f}"


def chance(value: float) -> str:
    """A p- or q-value."""
    return "" if pd.isna(value) else f"{value:.2g}"


def pair_name(record: Record) -> str:
    protein = record["protein"] or "The protein"
    return f"{protein} ({record['condition']})" if record["condition"] else protein


def verdict(findings: Findings, move: Record) -> str:
    """What happened to a protein in a condition, without its name."""
    changes = findings.changes_of(move)
    ratio = next(change for change in changes if change["measure"] == RATIO)
    if move["moved"]:
        return _move(move, ratio, _telling(changes))
    if pd.notna(move["q"]):
        return "no move was shown"
    if pd.isna(ratio["effect"]):
        return "not tested"
    where = f" ({level})" if (level := findings.level(ratio)) else ""
    way = "into" if ratio["effect"] > 0 else "out of"
    return (
        f"not tested; the log2 nuclear ratio changes by {ratio['effect']:+.2f}{where}, "
        f"which points {way} the nucleus"
    )


def _telling(changes: list[Record]) -> list[Record]:
    """The further measurements that moved, as far as each says something new, in their order."""
    moved = [change for change in changes if change["moved"]]
    has_shifted = any(change["kind"] == RATIO for change in moved)
    found: dict[str, Record] = {}
    for change in (each for each in moved if each["kind"] == PATTERN):
        name, before = change["measure"], change["control_mean"]
        after = before + change["effect"]
        is_idle = (
            (has_shifted and measure_of(name).follows_ratio)
            or (name == "edge_ratio" and max(before, after) < ON_MEMBRANE)
            or (name == "dispersion" and abs(after - before) < RESHAPED * before)
        )
        # One phrase is enough for the puncta, and for each stain.
        topic = "puncta" if "puncta" in name else measure_of(name).rise
        is_nuclear = name == "nuclear_puncta_count" and topic in found
        if is_nuclear and change["effect"] / found[topic]["effect"] > 0.75:
            found[topic] = change
        elif not is_idle:
            found.setdefault(topic, change)
    own = [each for each in found.values() if not measure_of(each["measure"]).follows_ratio]
    return own[:MOST_PHRASES] or list(found.values())[:1]


def evidence(findings: Findings, move: Record) -> list[Record]:
    """The changes that a verdict rests on. A q-value is only shown beside its own measure."""
    changes = findings.changes_of(move)
    by_measure = {change["measure"]: change for change in changes}
    ratio, own = by_measure[RATIO], by_measure[move["measure"]]
    if not move["moved"]:
        return [ratio if ratio["n_replicates"] else own]
    found = [*[ratio] * ratio["moved"], *[own] * (own["kind"] == SCORES), *_telling(changes)]
    return found or [own]


def _figures(findings: Findings, change: Record) -> str:
    label = measure_name(change["measure"], findings.unit)
    name = ", ".join(filter(None, [label, findings.level(change)]))
    interval = f"95% interval {amount(change['ci_low'])} to {amount(change['ci_high'])}"
    return f" {name}: {amount(change['effect'], '+')} ({interval}), q = {chance(change['q'])}."


def _move(move: Record, ratio: Record, others: list[Record]) -> str:
    ways, phrases = [], []
    before, after = ratio["control_mean"], ratio["control_mean"] + ratio["effect"]
    if ratio["moved"] and compartment_of(before) != compartment_of(after):
        ways.append("into the nucleus" if after > before else "out of the nucleus")
    ends = [f"{end} {move[end]}" for end in ("from", "to") if move[end]]
    if ends and move["measure"] != RATIO:
        ways.append(" ".join(ends))
    if ways:
        phrases.append("moves " + ", ".join(ways))
    for change in [*[ratio] * bool(ratio["moved"] and not ways), *others]:
        measure = measure_of(change["measure"])
        phrases.append(measure.rise if change["effect"] > 0 else measure.fall)
    return ", and ".join(phrases) or "looks different, but where it went cannot be named"


def _potency(findings: Findings, move: Record) -> str:
    """By the first measurement behind the verdict that has an EC50."""
    curves = findings.curves_of(move).dropna(subset="ec50").set_index("measure")
    for name in (change["measure"] for change in evidence(findings, move)):
        if name in curves.index:
            curve = curves.loc[[name]].iloc[0]
            ec50, low, high = curve[["ec50", "ec50_low", "ec50_high"]]
            value = f"{ec50:.3g} {findings.dose_unit(move['condition'])}".strip()
            other = f"{measure_name(name, findings.unit)}: the EC50"
            whose = "The nuclear ratio's EC50" if name == RATIO else other
            interval = f"95% interval {low:.3g} to {high:.3g}"
            return f" {whose} is {value} ({interval}). {curve['note']}".rstrip()
    return ""


def _staining(findings: Findings) -> list[str]:
    """A sentence for each tissue whose scores differ from the control's."""
    changes, sentences = findings.changes, []
    scores = changes[changes["measure"].isin(TISSUE_SCORES) & changes["q"].notna()]
    differing = scores[scores["q"] <= FALSE_DISCOVERY_RATE].sort_values("q", kind="stable")
    for _, own in list(differing.groupby(CANDIDATE, sort=False))[:MAX_SENTENCES]:
        first, *_ = records = own.to_dict("records")
        way = "more" if first["effect"] > 0 else "less"
        figures = "".join(_figures(findings, change) for change in records)
        assert findings.graded is not None
        parts = sorted(set(pd.concat(cells_of(findings.graded, first, findings.control))["scored"]))
        mixed = f" Each image was scored on its own {' or '.join(parts)}." * (len(parts) > 1)
        sentences.append(
            f"{pair_name(first)} stains {way} than {findings.control}.{figures}{mixed}"
        )
    if len(scores) and not sentences:
        sentences.append("No difference in the H-score or the share of positive cells was shown.")
    return sentences


def dissent(findings: Findings, move: Record) -> str:
    """A sentence where most replicates moved and some did not, whatever the test said."""
    change = evidence(findings, move)[0]
    stayed = unmoved_replicates(findings, change)
    if stayed.empty:
        return ""
    cells = findings.cells_of(change)[1].merge(stayed)
    wells = cells[[*REPLICATE, "well"]].drop_duplicates()
    noun = "well" if len(wells) == len(stayed) and all(wells["well"]) else "replicate"
    names = (wells["plate"] + " " + wells[noun]).str.strip().unique().tolist()
    total, level = change["n_replicates"], findings.level(change)
    return (
        f"{total - len(stayed)} of {total} {noun}s changed{f' ({level})' * bool(level)}, but "
        f"{noun}{'s' * (len(names) > 1)} {some_of(names)} stayed like the control: check "
        f"{'their' if len(names) > 1 else 'its'} treatment and images."
    )


def _exceptions(findings: Findings) -> list[str]:
    """The few comparisons that did not move where most did, and replicates that disagree."""
    tested = findings.moves[findings.moves["q"].notna()]
    rest = [pair_name(move) for move in tested[~tested["moved"]].to_dict("records")]
    sentences = [f"No move was shown for {some_of(rest)}."] * (0 < 2 * len(rest) < len(tested))
    split = (
        f"{pair_name(move)}: {text}"
        for move in tested.to_dict("records")
        if (text := dissent(findings, move))
    )
    return [*sentences, *islice(split, MAX_SENTENCES)]


def _hit(findings: Findings, move: Record) -> str:
    where = f"With {move['condition']}, " if move["condition"] else ""
    protein = move["protein"] or ("the protein" if where else "The protein")
    figures = "".join(_figures(findings, change) for change in evidence(findings, move))
    return f"{where}{protein} {verdict(findings, move)}.{figures}{_potency(findings, move)}"


def compare_summary(findings: Findings) -> tuple[str, ...]:
    each, overall = summary_parts(findings)
    return (*each, *overall)


def summary_parts(findings: Findings) -> tuple[list[str], list[str]]:
    """Sentences on single comparisons, which the table repeats, and those on the whole."""
    moves = findings.moves
    hits, tested = moves[moves["moved"]], int(moves["q"].notna().sum())
    if not tested:
        listed = moves.head(MAX_SENTENCES).to_dict("records")
        effects = [f"{pair_name(move)}: {verdict(findings, move)}." for move in listed]
        verb = "be tested for a move" if (staining := _staining(findings)) else "be tested"
        return effects, [f"No comparison with {findings.control} could {verb}.", *staining]
    sentences = [_hit(findings, move) for move in hits.head(MAX_SENTENCES).to_dict("records")]
    count = f"{len(hits):,} of {count_of(tested, 'comparison')}" if len(hits) else "No comparison"
    rate = f"at a false-discovery rate of {FALSE_DISCOVERY_RATE:.0%}"
    total = f"{count} with {findings.control} showed a move, {rate}."
    return sentences, [total, *_exceptions(findings), *_staining(findings)]


def design_warnings(findings: Findings, how_to_add_columns: str) -> list[str]:
    """A sentence for each reason why something was not tested; confounding first."""
    untested = findings.moves[findings.moves["q"].isna()]
    headings = {
        CONFOUNDED: "Condition is confounded with plate for",
        ONE_REPLICATE: "Only one replicate for",
    }
    warnings = []
    for note, moves in sorted(untested.groupby("note"), key=lambda each: each[0] != CONFOUNDED):
        names = some_of([pair_name(move) for move in moves.to_dict("records")])
        warnings.append(f"{headings.get(note, 'Not tested:')} {names}. {note}")
    unnamed = findings.cells["row"].nunique() > 2 and (findings.cells["replicate"] == "").all()
    if unnamed and (untested["note"] == ONE_REPLICATE).any():
        warnings.append(
            "If rows are of separate wells, dishes or patients, name them in a `replicate` column."
            + how_to_add_columns
        )
    if findings.bleeding:
        pairs = [{"protein": protein, "condition": name} for protein, name in findings.bleeding]
        warnings.append(
            f"Bleed-through from the DNA channel could explain the change in nuclear signal for "
            f"{some_of([pair_name(pair) for pair in pairs])}: inside nuclei, the protein channel "
            "shows the DNA stain's texture. Cells with the DNA stain alone would settle it."
        )
    if rows := list(map(str, findings.repeated_rows)):
        warnings.append(
            f"Left out {count_of(len(rows), 'row')} with the same image as an earlier one of the "
            f"same condition: {some_of(rows)}."
        )
    return warnings
