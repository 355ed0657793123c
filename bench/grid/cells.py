"""The grid's dimensions, and the sample of its cells that a seed picks."""

import math
import random
from dataclasses import astuple, dataclass

MOST_BYTES = 64 << 20
MOST_ROWS = 1 << 16
ELEMENT_BYTES = {"byte": 1, "int": 4, "long": 8, "float": 4, "double": 8}
ACTIONS = {
    "put": 6, "get": 6, "accumulate": 5, "get_accumulate": 3, "fetch_and_op": 2,
    "compare_and_swap": 1, "window_life": 1, "alloc_mem": 1, "messages": 1,
}
OPERATIONS = list(ACTIONS)[:6]
LAYOUTS = {"contiguous": 5, "vector": 1, "subarray": 1, "indexed": 1, "fresh": 1}
COMPLETIONS = ["flush", "flush_local", "request", "lock", "lock_all", "fence", "post"]
SIZE_CLASSES = {"≤ 64 B": 64, "≤ 2 KiB": 2 << 10, "≤ 64 KiB": 64 << 10, "≤ 2 MiB": 2 << 20,
                "≤ 64 MiB": MOST_BYTES}


@dataclass(frozen=True)
class Cell:
    """The fields of `struct cell` in grid.h."""

    action: str
    op: str = "replace"
    element: str = "byte"
    layout: str = "contiguous"
    rows: int = 1
    length: int = 1
    completion: str = "flush"
    batch: int = 1
    use: str = "unused"

    def __str__(self) -> str:
        return ",".join(map(str, astuple(self)))

    @staticmethod
    def parse(text: str) -> "Cell":
        action, op, element, layout, rows, length, completion, batch, use = text.split(",")
        return Cell(action, op, element, layout, int(rows), int(length), completion, int(batch),
                    use)

    def size_class(self) -> str:
        size = self.rows * self.length * ELEMENT_BYTES[self.element]
        return next(name for name, most in SIZE_CLASSES.items() if size <= most)


def weighted(dice: random.Random, weights: dict[str, int]) -> str:
    return dice.choices(list(weights), list(weights.values()))[0]


def roll_size(dice: random.Random, most: int) -> int:
    """Each order of magnitude is as likely as the next, and a third are powers of two."""
    exponent = dice.uniform(0, math.log2(most))
    return int(2 ** (round(exponent) if dice.random() < 1 / 3 else exponent))


def roll_op(dice: random.Random, action: str) -> tuple[str, str]:
    if action in ("put", "get"):
        return "replace", dice.choice(["byte", "int", "double"])
    if action == "compare_and_swap":
        return "replace", dice.choice(["int", "long"])
    ops = ["sum", "sum", "sum", "replace", "max", "bxor"] + ["no_op"] * (action != "accumulate")
    op = dice.choice(ops)
    return op, dice.choice(["int", "long"] + ["float", "double", "double"] * (op != "bxor"))


def roll_cell(dice: random.Random) -> Cell:
    action = weighted(dice, ACTIONS)
    batch = 1 if dice.random() < 0.5 else roll_size(dice, 512)
    if action == "window_life":
        return Cell(action, length=roll_size(dice, MOST_BYTES))
    # Small operations are the commoner, so half of the sizes stop at 16 KiB.
    size = roll_size(dice, dice.choice([16 << 10, MOST_BYTES]))
    batch = max(1, min(batch, (4 << 20) // size))
    if action not in OPERATIONS:
        return Cell(action, length=size, batch=batch)

    op, element = roll_op(dice, action)
    is_single = action in ("fetch_and_op", "compare_and_swap")
    count = 1 if is_single else max(1, size // ELEMENT_BYTES[element])
    layout = weighted(dice, LAYOUTS) if count > 1 else "contiguous"
    rows = 1 if layout == "contiguous" else max(2, roll_size(dice, min(count, MOST_ROWS)))
    completion = dice.choice([each for each in COMPLETIONS if not is_single or each != "request"])
    # The owner can use the data only once it is sure to have arrived.
    may_use = completion not in ("flush_local", "request")
    use = dice.choice(["unused", "unused", "read", "rewritten"]) if may_use else "unused"
    return Cell(action, op, element, layout, rows, max(1, count // rows), completion, batch, use)


def sample(seed: int, setting: str, count: int) -> list[Cell]:
    """Each setting gets cells of its own, so that a run covers more of the grid."""
    dice = random.Random(f"{seed} {setting}")
    cells: dict[Cell, None] = {}
    while len(cells) < count:
        cells[roll_cell(dice)] = None
    return list(cells)
