"""A folder whose subfolders are the conditions."""

from dataclasses import replace

import pandas as pd

from protloc.core.locations import label_key
from protloc.io.sheet import Sheet, some_of


def with_folder_conditions(sheet: Sheet, control: str | None) -> tuple[Sheet, list[str]]:
    """If the control is a subfolder, those as deep as it are the conditions; and words for that."""
    if not control or not sheet.source.is_dir() or (sheet.texts("condition") != "").any():
        return sheet, []
    files = (next(iter(row.files.values())) for row in sheet.rows())
    homes = pd.DataFrame([file.relative_to(sheet.folder).parts[:-1] for file in files]).fillna("")
    for _, names in homes.items():
        found = [name for name in names.unique() if name]
        if len(found) > 1 and label_key(control) in map(label_key, found):
            table, notes = sheet.table.assign(condition=names.astype("str")), sheet.notes
            if (sheet.texts("location") == table["condition"]).all():
                table = table.drop(columns="location")
                notes = tuple(note for note in notes if "known locations" not in note)
            said = f"The subfolders are taken as conditions: {some_of(found)}."
            return replace(sheet, table=table, notes=(*notes, said)), [said]
    return sheet, []
