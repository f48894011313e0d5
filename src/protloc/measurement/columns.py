"""The columns that the measurements of every stain fill."""

COLUMNS: dict[str, type] = {
    "cell": int,
    "x": float,
    "y": float,
    "area": int,
    "intensity": float,
    "nuclear_ratio": float,
    "compartment": str,
    "flags": str,
}
