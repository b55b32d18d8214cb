"""Prints results in the form that docs/ holds them."""


def print_table(header, rows) -> None:
    """Each row is printed as it comes."""
    print(f"| {' | '.join(header)} |\n|---|" + "--:|" * (len(header) - 1))
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)
    print()
