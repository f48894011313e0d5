"""A gene's XML from the Human Protein Atlas, as rows of a sample sheet.

Image columns hold the Atlas's addresses here; downloading turns them into paths.
"""

from collections.abc import Collection, Iterator
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from protloc.core.locations import format_label_set
from protloc.io.channels.roles import ATLAS_ROLES

Row = dict[str, str]

TIERS = {"enhanced": 1, "supported": 2, "approved": 3, "uncertain": 4}
#: Cancer images carry the location of normal cells, so they are the last candidates.
CANCER_TIER = 5
NORMAL = "normal"
MERGED = "_blue_red_green"
#: Normal tissues, with the cancer that arises in each.
CANCERS = {
    "breast": "breast cancer",
    "cerebral cortex": "glioma",
    "cervix": "cervical cancer",
    "colon": "colorectal cancer",
    "endometrium": "endometrial cancer",
    "kidney": "renal cancer",
    "liver": "liver cancer",
    "lung": "lung cancer",
    "lymph node": "lymphoma",
    "ovary": "ovarian cancer",
    "pancreas": "pancreatic cancer",
    "prostate": "prostate cancer",
    "skin": "skin cancer",
    "stomach": "stomach cancer",
    "testis": "testis cancer",
    "thyroid gland": "thyroid cancer",
    "urinary bladder": "urothelial cancer",
}
_CELL_LINES = "cellExpression/subAssay[@type='human']/data"


def parse_entry(xml: bytes) -> Element:
    """The gene's `entry`. Raises ValueError or SyntaxError for anything else."""
    entry = ElementTree.fromstring(xml).find("entry")
    if entry is None or not _text(entry, "name"):
        raise ValueError("it has no gene entry")
    return entry


def gene_name(entry: Element) -> str:
    return _text(entry, "name")


def fluorescence_rows(entry: Element) -> Iterator[Row]:
    """Human cell lines, without knock-downs or tags. Each is a condition, a well a replicate."""
    reliability = _text(entry, "cellExpression/verification").lower()
    for antibody in entry.iterfind("antibody"):
        for cell_line in antibody.iterfind(_CELL_LINES):
            for address in _addresses(cell_line, "assayImage"):
                stem, merged, ending = address.rpartition(MERGED)
                if merged:
                    yield {
                        **{
                            f"{role}_image": f"{stem}_{c}{ending}"
                            for c, role in ATLAS_ROLES.items()
                        },
                        "protein": gene_name(entry),
                        "location": _locations(cell_line, "location"),
                        "condition": _text(cell_line, "cellLine"),
                        "replicate": stem.rpartition("/")[2].rpartition("_")[0],
                        **_origin(entry, antibody, reliability),
                    }


def tissue_rows(entry: Element, tissues: Collection[str]) -> Iterator[Row]:
    """Normal tissues and their cancers, by one antibody, so that no patient counts twice.

    The location is from fluorescence, with the same antibody where there is one (Xu et al. 2015).
    Each organ is a `plate`, so that a cancer is compared with its own normal tissue.
    """
    antibodies = [a for a in entry.iterfind("antibody") if any(_samples(a, tissues))]
    if not antibodies:
        return
    antibody = min(antibodies, key=lambda each: _antibody_rank(each, tissues))
    location = _locations(antibody, f"{_CELL_LINES}/location")
    location = location or _locations(entry, "cellExpression/data/location")
    reliability = _text(entry, "tissueExpression[@assayType='tissue']/verification").lower()
    for organ, condition, patient, address in _samples(antibody, tissues):
        row = {
            "ihc_image": address,
            "protein": gene_name(entry),
            "location": location,
            "condition": condition,
            "replicate": patient,
            "plate": organ,
            **_origin(entry, antibody, reliability),
        }
        yield row if condition == NORMAL else row | {"tier": str(CANCER_TIER)}


def _samples(antibody: Element, tissues: Collection[str]) -> Iterator[tuple[str, str, str, str]]:
    """The organ, condition, patient and address of each image."""
    kinds = {name: (name, NORMAL) for name in tissues}
    kinds |= {CANCERS[name]: (name, CANCERS[name]) for name in tissues}
    for data in antibody.iterfind("tissueExpression/data"):
        # As in "Stomach 2" and "cervix, uterine".
        name = _text(data, "tissue").lower().partition(",")[0].rstrip(" 0123456789")
        for patient in data.iterfind("patient") if name in kinds else ():
            for address in _addresses(patient, "sample/assayImage"):
                yield *kinds[name], _text(patient, "patientId"), address


def _antibody_rank(antibody: Element, tissues: Collection[str]) -> tuple[bool, int, int]:
    """Lowest with a fluorescence location; then with most of the tissues; then best validated."""
    kinds = {sample[:2] for sample in _samples(antibody, tissues)}
    validation = _text(antibody, "cellExpression/subAssay[@type='human']/verification").lower()
    return not _locations(antibody, f"{_CELL_LINES}/location"), -len(kinds), _tier(validation)


def _origin(entry: Element, antibody: Element, reliability: str) -> Row:
    identifier = entry.find("identifier")
    return {
        "tier": str(_tier(reliability)),
        "reliability": reliability,
        "ensembl": "" if identifier is None else identifier.get("id", ""),
        "antibody": antibody.get("id", ""),
        "atlas_version": entry.get("version", ""),
    }


def _tier(reliability: str) -> int:
    return TIERS.get(reliability, max(TIERS.values()))


def _addresses(element: Element, path: str) -> list[str]:
    return [url.text.strip() for url in element.iterfind(f"{path}/image/imageUrl") if url.text]


def _locations(element: Element, path: str) -> str:
    names = [name for each in element.iterfind(path) if (name := (each.text or "").strip())]
    return format_label_set({name[0].upper() + name[1:] for name in names})


def _text(element: Element, path: str) -> str:
    return (element.findtext(path) or "").strip()
