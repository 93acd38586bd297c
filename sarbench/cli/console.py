"""The terminal output that the commands share."""

from rich.console import Console


class PlainConsole(Console):
    """Names and reasons are users' text, so nothing printed is read as markup."""

    def __init__(self, soft_wrap: bool = True, width: int | None = None) -> None:
        super().__init__(
            markup=False, emoji=False, highlight=False, soft_wrap=soft_wrap, width=width
        )

    def on_broken_pipe(self) -> None:
        """Rich would end with status 1, which here means a regression."""
        raise BrokenPipeError


console = PlainConsole()
