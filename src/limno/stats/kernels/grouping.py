"""From rows to each group's distribution, and back."""

from limno.stats.kernels import Cells, Counts, Ints, at, kernel


@kernel
def tally(keys: Ints, cells: Cells, lowest: int, cell_count: int, table: Cells) -> None:
    """Count each pair of key and cell, which for keys in a narrow range is quicker than sorting them."""
    for row in range(len(keys)):
        table[at((keys[at(row)] - lowest) * cell_count + cells[at(row)])] += 1


@kernel
def read_tally(table: Cells, lowest: int, cell_count: int, keys: Ints, cells: Cells, weights: Ints) -> int:
    found = 0
    for value in range(len(table) // cell_count):
        for cell in range(cell_count):
            weight = table[at(value * cell_count + cell)]
            keys[at(found)], cells[at(found)], weights[at(found)] = lowest + value, cell, weight
            found += weight != 0
    return found


@kernel
def scatter(sorted_keys: Ints, cells: Cells, weights: Ints, members: Cells, cursors: Ints, keys: Ints,
            upto: Counts) -> None:  # fmt: skip
    """Append each key to every group that its cell is a member of, so that one sort serves all groups.

    Empty `weights` mean one row each. A row of `cursors` is a group's last slot, its rows so far, and the number of
    the last distinct key it was given.
    """
    is_weighted = len(weights) > 0
    distinct = 0
    for row in range(len(sorted_keys)):
        key, cell = sorted_keys[at(row)], cells[at(row)]
        weight = weights[at(row)] if is_weighted else 1
        distinct += row == 0 or key != sorted_keys[at(row - 1)]
        for layer in range(members.shape[1]):
            group = members[cell, at(layer)]
            slot = cursors[group, 0] + (cursors[group, 2] != distinct)
            total = cursors[group, 1] + weight
            cursors[group, 0], cursors[group, 1], cursors[group, 2] = slot, total, distinct
            keys[at(slot)], upto[at(slot)] = key, total


@kernel
def list_entries(
    keys: Ints, upto: Counts, starts: Ints, ends: Ints, to_keys: Ints, groups: Cells, weights: Ints
) -> None:
    entry = 0
    for group in range(len(starts)):
        for slot in range(starts[group], ends[group]):
            to_keys[at(entry)], groups[at(entry)] = keys[at(slot)], group
            weights[at(entry)] = upto[at(slot)] - upto[at(slot - 1)]
            entry += 1
