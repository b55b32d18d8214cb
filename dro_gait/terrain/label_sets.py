"""The ground classes of public label sets: each one's ids and colours."""

Labels = tuple[int | str, ...]

_SHARED: dict[str, Labels] = {
    "dirt": (1, "#6c4014"),
    "grass": (3, "#006600"),
    "water": (6, "#0080ff"),
    "asphalt": (10, "#404040"),
}

PRESETS: dict[str, dict[str, Labels]] = {
    "none": {},
    "rugd": _SHARED
    | {
        "sand": (2, "#ffe5cc"),
        "gravel": (11, "#ff8000"),
        "mulch": (13, "#994c00"),
        "rock": (21, "#99ccff", 14, "#666600"),  # Rock, and rock bed.
        "concrete": (23, "#65650b"),
    },
    "rellis3d": _SHARED
    | {
        "concrete": (23, "#aaaaaa"),
        "puddle": (31, "#86ffef"),
        "mud": (33, "#634222"),
        "rock": (34, "#6e168a"),  # Rubble.
    },
    "goose": {
        "cobble": (3, "#ff34ff"),
        "asphalt": (23, "#ff2f80"),
        "gravel": (24, "#61615a"),
        "dirt": (31, "#d16100"),  # Soil.
        "rock": (40, "#372101"),
        "grass": (50, "#0cbd66"),  # Low grass.
    },
}
