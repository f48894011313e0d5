"""What `compare` found, as sentences for the report and the terminal alike."""

import pandas as pd

from protloc.comparison.findings import Findings, Record
from protloc.core.text import count_of, some_of
from protloc.measurement.ratio import compartment_of
from protloc.report.wording import MAX_SENTENCES
from protloc.stats.changes import FALSE_DISCOVERY_RATE, RATIO, SCORE_PREFIX
from protloc.stats.comparisons import CONFOUNDED, ONE_REPLICATE
from protloc.stats.effects import PROFILE


def measure_name(measure: str) -> str:
    names = {RATIO: "Nuclear ratio (log2)", PROFILE: "Feature profile"}
    return names.get(measure, f"Score for {measure.removeprefix(SCORE_PREFIX)}")


def chance(value: float) -> str:
    """A p- or q-value."""
    return "" if pd.isna(value) else f"{value:.2g}"


def pair_name(record: Record) -> str:
    protein = record["protein"] or "The protein"
    return f"{protein} ({record['condition']})" if record["condition"] else protein


def verdict(findings: Findings, move: Record) -> str:
    """What happened to a protein in a condition, without its name."""
    changes = findings.of(findings.changes, move)
    ratio = changes[changes["measure"] == RATIO].iloc[0]
    if move["moved"]:
        return _move(move, ratio)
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


def evidence(findings: Findings, move: Record) -> list[Record]:
    """The changes that a verdict rests on. A q-value is only shown beside its own measure."""
    by_measure = {
        change["measure"]: change
        for change in findings.of(findings.changes, move).to_dict("records")
    }
    ratio, own = by_measure[RATIO], by_measure[move["measure"]]
    if not move["moved"]:
        return [ratio if ratio["n_replicates"] else own]
    return [ratio, own] if ratio["moved"] and own is not ratio else [own]


def _figures(findings: Findings, change: Record) -> str:
    name = ", ".join(filter(None, [measure_name(change["measure"]), findings.level(change)]))
    interval = f"95% interval {change['ci_low']:.2f} to {change['ci_high']:.2f}"
    return f" {name}: {change['effect']:+.2f} ({interval}), q = {chance(change['q'])}."


def _hit(findings: Findings, move: Record) -> str:
    where = f"With {move['condition']}, " if move["condition"] else ""
    protein = move["protein"] or ("the protein" if where else "The protein")
    figures = "".join(_figures(findings, change) for change in evidence(findings, move))
    return f"{where}{protein} {verdict(findings, move)}.{figures}{_potency(findings, move)}"


def _move(move: Record, ratio: Record) -> str:
    ways = []
    before, after = ratio["control_mean"], ratio["control_mean"] + ratio["effect"]
    if ratio["moved"] and compartment_of(before) != compartment_of(after):
        ways.append("into the nucleus" if after > before else "out of the nucleus")
    ends = [f"{end} {move[end]}" for end in ("from", "to") if move[end]]
    if ends and move["measure"] != RATIO:
        ways.append(" ".join(ends))
    if ways:
        return "moves " + ", ".join(ways)
    if ratio["moved"]:
        return f"shifts towards the {ratio['to']}"
    return "looks different, but where it went cannot be named"


def _potency(findings: Findings, move: Record) -> str:
    for curve in findings.of(findings.doses, move).to_dict("records"):
        if curve["measure"] == RATIO and pd.notna(curve["ec50"]):
            interval = f"95% interval {curve['ec50_low']:.3g} to {curve['ec50_high']:.3g}"
            return f" The nuclear ratio's EC50 is {curve['ec50']:.3g} ({interval})."
    return ""


def compare_summary(findings: Findings) -> tuple[str, ...]:
    moves = findings.moves
    hits, tested = moves[moves["moved"]], int(moves["q"].notna().sum())
    if not tested:
        listed = moves.head(MAX_SENTENCES).to_dict("records")
        effects = [f"{pair_name(move)}: {verdict(findings, move)}." for move in listed]
        return (*effects, f"No comparison with {findings.control} could be tested.")
    sentences = [_hit(findings, move) for move in hits.head(MAX_SENTENCES).to_dict("records")]
    count = f"{len(hits):,} of {count_of(tested, 'comparison')}" if len(hits) else "No comparison"
    rate = f"at a false-discovery rate of {FALSE_DISCOVERY_RATE:.0%}"
    return (*sentences, f"{count} with {findings.control} showed a move, {rate}.")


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
