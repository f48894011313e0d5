"""What the model says of itself in reports."""

from collections.abc import Mapping

from protloc.core.locations import LOCATIONS
from protloc.features.locations import FINE, LEAST_DIAMETER

KINDS = "found", "has", "invented"


def describe(counts: Mapping[str, int], has_more_sheets: bool) -> tuple[str, ...]:
    """Its locations, credit and limits, with the held-out `counts` of `cross_validate`."""
    n = counts["fields"]
    tested = [name for name in LOCATIONS if counts[f"has {name}"]]
    by_location = "; ".join(
        "{} {} of {} ({})".format(name, *(counts[f"{kind} {name}"] for kind in KINDS))
        for name in tested
    )
    untested = [name for name in LOCATIONS if name not in tested]
    return (
        f"The starter model knows {len(LOCATIONS)} locations: {', '.join(LOCATIONS)}. It names any "
        "number of them for a cell, from the protein and, if there is one, the nuclear stain.",
        "It was trained on simulated images, on cultured cells from the Human Protein Atlas "
        "(proteinatlas.org, CC BY-SA; single cells as cut out by the authors of DULoc), and on "
        "BBBC013 (Ilya Ravkin, CC BY 3.0)." + " Further sheets were added." * has_more_sheets,
        f"It is the mean of three networks. {n} real fields were each called by the one that had "
        "held it out, with thresholds from the other fields. The likeliest location was one of "
        f"the field's in {counts['top_right']}. A location was named in {counts['named']}: the "
        f"likeliest name was right in {counts['named_right']}, and every name in "
        f"{counts['all_right']}. The candidates held a true location in {counts['covered']}.",
        "For each location, the fields where it was named, of those that have it, and in brackets "
        f"those where it was named but not annotated: {by_location}."
        + f" These fields do not test {', '.join(untested)}."
        * bool(untested),
        f"Where nuclei are under {LEAST_DIAMETER} pixels across, these are only ever candidates: "
        f"{', '.join(FINE)}. It is less often right without a nuclear stain, and has seen no "
        "yeast, plant or tissue. Check its calls against the images. For results to publish, "
        "teach it your own cells with `protloc review` or `protloc learn`.",
    )
