"""The errors that reach users."""

from os import PathLike

NO_MEMORY = "The memory ran out. Use fewer --jobs, or export the image in smaller parts."


class InputError(Exception):
    """Something the user gave cannot be used. The message names the file, the cause and the fix."""

    def __init__(self, cause: str, fix: str = "", file: PathLike[str] | str | None = None) -> None:
        super().__init__(cause, fix, file)
        self.cause, self.fix, self.file = cause, fix, file

    def __str__(self) -> str:
        sentence = f"{self.cause.rstrip('.')}. {self.fix}".strip()
        return f"{self.file}: {sentence}" if self.file else sentence


class SetupError(InputError):
    """An input error that every row would share, so the run stops at once."""
