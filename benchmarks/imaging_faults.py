"""Everyday faults put into real fields, against the same fields without them."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import compress
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import ndimage
from scipy.spatial import KDTree

import protloc
from protloc.io.fields import read_fields
from protloc.io.inputs import open_input
from protloc.io.options import ReadOptions

Images = dict[str, np.ndarray]
#: From a field and its clean result to the field with a fault.
Fault = Callable[[Images, protloc.Result, np.random.Generator], Images]
TOLERANCE = 0.25
#: The fold of `hpa-challenge` that the nucleus network is not trained on.
UNSEEN_FOLD = 1
#: A window of `bbbc014` holds about 25 cells where they are most crowded.
WINDOW = 150


def read(path: Path, channels: str | None = None) -> Iterator[Images]:
    options = ReadOptions(channels=channels)
    for row in open_input(path, options).rows():
        yield dict(next(read_fields(row, options)).channels)


def nuclear_level(field: Images, clean: protloc.Result) -> float:
    return float(np.median(field["nucleus"][clean.masks[0]["nucleus"] > 0]))


def tubulin_in_dna(
    field: Images, clean: protloc.Result, rng: np.random.Generator, share: float
) -> Images:
    """Its brightest percent reaches `share` of the DNA stain's."""
    gain = share * np.quantile(field["nucleus"], 0.99) / np.quantile(field["body"], 0.99)
    return field | {"nucleus": field["nucleus"] + gain * field["body"]}


def hot_pixels(field: Images, clean: protloc.Result, rng: np.random.Generator) -> Images:
    stain = field["nucleus"].copy()
    stain.flat[rng.choice(stain.size, 12)] = 200 * nuclear_level(field, clean)
    return field | {"nucleus": stain}


def dying_cells(field: Images, clean: protloc.Result, rng: np.random.Generator) -> Images:
    """Half of the cells round up, and their nuclei break into bright fragments."""
    masks, level = clean.masks[0], nuclear_level(field, clean)
    stain, protein = field["nucleus"].copy(), field["protein"].copy()
    y, x = np.ogrid[: stain.shape[0], : stain.shape[1]]
    radius = np.sqrt(np.count_nonzero(masks["nucleus"]) / len(clean.cells) / np.pi)
    fragments = np.zeros_like(stain)
    for cell in clean.cells.sample(frac=0.5, random_state=rng).itertuples():
        own = masks["nucleus"] == cell.cell
        stain[ndimage.binary_dilation(own, iterations=3)] = np.quantile(stain, 0.2)
        middle = ndimage.center_of_mass(own)
        protein[own] = cell.background + 2 * cell.intensity
        for angle in rng.uniform(0, 7) + np.array([0, 2, 4.3]):
            place = middle + 0.55 * radius * np.array([np.sin(angle), np.cos(angle)])
            fragments[np.hypot(y - place[0], x - place[1]) < 0.28 * radius] = 2.5 * level
    return field | {"nucleus": stain + ndimage.gaussian_filter(fragments, 0.8), "protein": protein}


def few_transfected(field: Images, clean: protloc.Result, rng: np.random.Generator) -> Images:
    """All but one cell in eight show only the glass."""
    cells = clean.cells[clean.cells["counted"]]
    expressing = np.isin(clean.masks[0]["cell"], cells["cell"].sample(frac=1 / 8, random_state=rng))
    glass = field["protein"][clean.masks[0]["cell"] == 0]
    blank = rng.choice(glass[glass <= np.quantile(glass, 0.7)], expressing.shape)
    share = ndimage.gaussian_filter(expressing.astype(np.float32), 0.7)
    return field | {"protein": share * field["protein"] + (1 - share) * blank}


def dark_edge(field: Images, clean: protloc.Result, rng: np.random.Generator) -> Images:
    """Stray light of twice the cytoplasm's level, and a wall that hides a fifth of the field."""
    width = field["protein"].shape[1]
    lit = ndimage.gaussian_filter1d(1.0 * (np.arange(width) < 0.8 * width), 4)
    stray = 2 * clean.cells["cytoplasm_mean"].median()
    return {role: (image + stray * (role == "protein")) * lit for role, image in field.items()}


def shifted(field: Images, clean: protloc.Result, rng: np.random.Generator) -> Images:
    return field | {"protein": np.roll(field["protein"], (2, -2), (0, 1))}


def z_stack(field: Images, clean: protloc.Result, rng: np.random.Generator) -> Images:
    """Above and below the real plane, cytoplasm from beside each nucleus covers it."""
    nuclear = ndimage.binary_dilation(clean.masks[0]["nucleus"] > 0, iterations=2)
    nearest = ndimage.distance_transform_edt(nuclear, return_distances=False, return_indices=True)
    cap = {role: image[tuple(nearest)] for role, image in field.items()}
    return {role: np.stack([cap[role], image, cap[role]]) for role, image in field.items()}


def ratio_error(
    clean: pd.DataFrame, found: pd.DataFrame, offset: tuple[int, int] = (0, 0)
) -> float:
    """The counted cells' median ratio, less that of the same cells in the clean field."""
    found = found[found["counted"]] if len(found) else found
    if found.empty:
        return np.nan
    nearest = KDTree(clean[["y", "x"]]).query(found[["y", "x"]] + offset)[1]
    return found["nuclear_ratio"].median() - clean["nuclear_ratio"].iloc[nearest].median()


def fault_errors(fields: list[Images], fault: Fault) -> list[float]:
    rng, errors = np.random.default_rng(0), []
    for field in fields:
        clean = protloc.segment(field)
        if clean.images["n_counted"][0] >= 3:
            faulty = fault(field, clean, rng)
            errors.append(ratio_error(clean.cells, protloc.segment(faulty, axes="ZYX").cells))
    return errors


def windows(clean: protloc.Result, count: int, crowded: bool) -> list[tuple[int, int]]:
    """Corners of windows that do not overlap: the most crowded, or the emptiest with six cells."""
    height, width = clean.masks[0]["cell"].shape
    corners = np.mgrid[: height - WINDOW : 10, : width - WINDOW : 10].reshape(2, -1).T
    places = KDTree(clean.cells[["y", "x"]])
    counts = places.query_ball_point(corners + WINDOW / 2, WINDOW / 2, np.inf, return_length=True)
    chosen: list[tuple[int, int]] = []
    for n in np.argsort(-counts if crowded else counts, kind="stable"):
        if counts[n] >= 6 and all(np.abs(corners[n] - other).max() >= WINDOW for other in chosen):
            chosen.append(tuple(corners[n]))
    return chosen[:count]


def crop(field: Images, corner: tuple[int, int]) -> Images:
    y, x = corner
    return {role: image[y : y + WINDOW, x : x + WINDOW] for role, image in field.items()}


def colony_errors(fields: list[Images], with_glass: bool) -> list[float]:
    errors = []
    for field in fields:
        clean = protloc.segment(field)
        others = [crop(field, corner) for corner in windows(clean, int(with_glass), crowded=False)]
        for corner in windows(clean, 8, crowded=True):
            cells = protloc.segment(pd.DataFrame([crop(field, corner), *others])).cells
            errors.append(ratio_error(clean.cells, cells[cells["row"] == 1], corner))
    return errors


def compare(control: list[Images], treated: list[Images]) -> str:
    rows = [
        field | {"condition": name, "replicate": f"{name} {n}"}
        for name, fields in (("control", control), ("treated", treated))
        for n, field in enumerate(fields)
    ]
    changes = protloc.compare(pd.DataFrame(rows), control="control").changes.set_index("measure")
    hit = "hit" if changes["moved"].any() else "no hit"
    return f"{hit} ({changes.at['nuclear_ratio', 'effect']:+.2f})"


def comparisons(nfkb: list[Images], wells: list[Images]) -> Iterator[tuple[str, str, str]]:
    """`wells` are six untreated ones, and then three with a drug."""
    crowded, sparse = (
        [[crop(f, corner) for corner in windows(protloc.segment(f), 4, dense)] for f in nfkb]
        for dense in (True, False)
    )
    yield (
        "Crowded against sparse windows of `bbbc014`",
        compare(crowded[1], sparse[1]),
        compare(crowded[1], sparse[0]),
    )

    def leaky(field: Images, clean: protloc.Result, rng: np.random.Generator) -> Images:
        body = ndimage.gaussian_filter(1.0 * (clean.masks[0]["cell"] > 0), 1)
        return field | {"nucleus": field["nucleus"] + body * nuclear_level(field, clean) / 2}

    rng = np.random.default_rng(0)
    for name, fault in (("DNA stain in the cytoplasm", leaky), ("Protein shifted", shifted)):
        faulty = [fault(field, protloc.segment(field), rng) for field in wells[3:]]
        yield (
            f"{name}, `bbbc013-plate`",
            compare(wells[:3], faulty[:3]),
            compare(wells[:3], faulty[3:]),
        )


def run(data: Path) -> str:
    nfkb = list(read(data / "bbbc014", "protein=1,nucleus=2"))
    unseen = pd.read_csv(data / "hpa-challenge/sheet.csv")["fold"] == UNSEEN_FOLD
    atlas = list(compress(read(data / "hpa-challenge/sheet.csv"), unseen))
    sheet = pd.read_csv(data / "bbbc013-plate/sheet.csv")
    plate = list(read(data / "bbbc013-plate/sheet.csv"))
    untreated = [plate[n] for n in sheet.index[sheet["dose"] == 0][:6]]
    treated = [plate[n] for n in sheet["dose"].nlargest(3).index]
    wells = [*untreated[:3], *treated, *nfkb]
    errors = {
        "Colonies cropped from `bbbc014`, alone": colony_errors(nfkb, with_glass=False),
        "The same, beside a window with glass": colony_errors(nfkb, with_glass=True),
        **{
            f"Tubulin in the DNA of `hpa-challenge`, {share:.0%} as bright": fault_errors(
                atlas, partial(tubulin_in_dna, share=share)
            )
            for share in (0.25, 0.5, 1)
        },
        "Hot pixels": fault_errors(wells, hot_pixels),
        "Half of the cells dying": fault_errors(wells, dying_cells),
        "One cell in eight transfected": fault_errors(wells, few_transfected),
        "A dark edge": fault_errors(wells, dark_edge),
        "Protein shifted by 2 pixels in x and y": fault_errors(wells, shifted),
        "Cytoplasm above and below, in a z-stack": fault_errors(wells, z_stack),
    }
    rows = [f"| Fault | Fields within {TOLERANCE} | Median error | Worst |", "|---|---|---|---|"]
    for name, found in errors.items():
        sizes = pd.Series(found).abs()
        right = f"{(sizes <= TOLERANCE).sum()} of {len(sizes)}"
        rows.append(f"| {name} | {right} | {sizes.median():.2f} | {sizes.max():.2f} |")
    rows += ["", "| `compare` | No move | A real move |", "|---|---|---|"]
    rows += [f"| {' | '.join(each)} |" for each in comparisons(nfkb, [*untreated, *treated])]
    note = (
        "The fields are real and the faults simulated. An error is the counted cells' median "
        "`nuclear_ratio` less that of the cells at their places in the untouched field. Faults "
        "that name no set were put into six wells of `bbbc013-plate` and both fields of "
        "`bbbc014`. In brackets is the change of the ratio."
    )
    return "\n".join([*rows, "", note])
