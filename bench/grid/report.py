"""The ratios of a run, as text and as a heat map."""

import math
import statistics
from collections.abc import Callable, Iterable

from cells import ACTIONS, COMPLETIONS, LAYOUTS, OPERATIONS, SIZE_CLASSES, Cell

# By column, contender and cell: the nanoseconds of each counted launch.
Times = dict[str, dict[str, dict[str, list[float]]]]
# By column and cell: the best peer's time over Farside's, Farside's time, and that peer.
Ratios = dict[str, dict[Cell, tuple[float, float, str]]]

LOSING = 0.95
WORST_SHOWN = 8


def is_ours(contender: str) -> bool:
    return contender.startswith("farside")


def ratios_of(times: Times) -> Ratios:
    ratios: Ratios = {}
    for setting, contenders in times.items():
        for ours in filter(is_ours, contenders):
            column = ratios.setdefault(setting + ours.removeprefix("farside"), {})
            for cell, own in contenders[ours].items():
                rivals = [(statistics.median(cells[cell]), name)
                          for name, cells in contenders.items()
                          if not is_ours(name) and cells.get(cell)]
                if rivals:
                    best, peer = min(rivals)
                    time = statistics.median(own)
                    column[Cell.parse(cell)] = (best / time, time, peer)
    return ratios


def mean_of(ratios: Iterable[float]) -> float | None:
    values = list(ratios)
    return statistics.geometric_mean(values) if values else None


def slices() -> list[tuple[str, Callable[[Cell], bool]]]:
    """The rows of the heat map. Each is the cells that have one value of one dimension."""
    def of_operations(value_of: Callable[[Cell], str], value: str) -> Callable[[Cell], bool]:
        return lambda cell: cell.action in OPERATIONS and value_of(cell) == value

    def with_action(action: str) -> Callable[[Cell], bool]:
        return lambda cell: cell.action == action

    dimensions: list[tuple[Iterable[str], Callable[[Cell], str]]] = [
        (SIZE_CLASSES, Cell.size_class),
        (LAYOUTS, lambda cell: cell.layout),
        (COMPLETIONS, lambda cell: cell.completion),
        (["one", "many"], lambda cell: "one" if cell.batch == 1 else "many"),
        (["unused", "read", "rewritten"], lambda cell: cell.use),
    ]
    rows = [(action, with_action(action)) for action in ACTIONS]
    rows += [(value, of_operations(value_of, value))
             for values, value_of in dimensions for value in values]
    return [*rows, ("all cells", lambda _: True)]


def show_time(nanoseconds: float) -> str:
    for unit, size in (("ms", 1e6), ("µs", 1e3)):
        if nanoseconds >= size:
            return f"{nanoseconds / size:.3g} {unit}"
    return f"{nanoseconds:.3g} ns"


def describe(ratios: Ratios, shown: int = WORST_SHOWN) -> str:
    lines = []
    for title, column in ratios.items():
        mean = mean_of(ratio for ratio, _, _ in column.values())
        losing = sum(ratio < LOSING for ratio, _, _ in column.values())
        lines.append(f"\n{title}: a mean of {mean or math.nan:.2f} over {len(column)} cells, "
                     f"of which {losing} are under {LOSING}. The worst:")
        for cell, (ratio, time, peer) in sorted(column.items(), key=lambda item: item[1])[:shown]:
            lines.append(f"  {ratio:6.2f} {show_time(time):>9}  {cell!s:68} {peer}")
    return "\n".join(lines)


def colour_of(ratio: float) -> str:
    """White at 1, and deepest at 4 and at a half."""
    depth = min(1.0, math.log2(ratio) / 2 if ratio >= 1 else -math.log2(ratio))
    deepest = (90, 160, 210) if ratio >= 1 else (225, 110, 75)
    return "#" + "".join(f"{round(255 - (255 - part) * depth):02x}" for part in deepest)


def draw(ratios: Ratios) -> str:
    left, wide, high = 130, 112, 18
    rows = slices()
    width, height = left + wide * len(ratios), high * (len(rows) + 3)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        'font-family="sans-serif" font-size="11">',
        '<rect width="100%" height="100%" fill="white"/>',
        f'<text x="4" y="{height - 8}">The best peer\'s time over Farside\'s: the geometric mean, '
        "and the worst cell in brackets</text>",
    ]
    for number, (name, _) in enumerate(rows, 2):
        parts.append(f'<text x="4" y="{high * number - 5}">{name}</text>')
    for place, (title, column) in enumerate(ratios.items()):
        x = left + wide * place
        parts.append(f'<text x="{x + 4}" y="{high - 5}" font-weight="bold">{title}</text>')
        for number, (_, holds) in enumerate(rows, 1):
            values = [ratio for cell, (ratio, _, _) in column.items() if holds(cell)]
            if (mean := mean_of(values)) is not None:
                y = high * number
                parts.append(f'<rect x="{x}" y="{y}" width="{wide - 2}" height="{high - 1}" '
                             f'fill="{colour_of(mean)}"/>')
                parts.append(f'<text x="{x + 4}" y="{y + high - 5}">'
                             f"{mean:.2f} ({min(values):.2f})</text>")
    return "\n".join([*parts, "</svg>\n"])
