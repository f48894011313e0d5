"""Reading and writing: image formats, sheets, folders, channels, arrays and the Atlas."""
