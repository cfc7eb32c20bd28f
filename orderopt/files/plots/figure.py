"""A figure that needs no pyplot, so no window or global state is involved."""

import io

from matplotlib.figure import Figure


class NotebookFigure(Figure):
    """A notebook shows a plain figure only once pyplot has been used."""

    def __init__(self, size: tuple[float, float]) -> None:
        super().__init__(figsize=size, layout="constrained")

    def _repr_png_(self) -> bytes:
        self.savefig(image := io.BytesIO(), format="png")
        return image.getvalue()
