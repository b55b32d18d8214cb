"""Prints results in the form that docs/ holds them."""


def print_table(header, rows, end="\n") -> None:
    print(f"| {' | '.join(header)} |\n|---|" + "--:|" * (len(header) - 1), flush=True)
    print_rows(rows)
    print(end=end)


def print_rows(rows) -> None:
    """Each as it comes."""
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)
