"""Small runs, and a way to compare their folders."""

TRACK1 = "CollectiveDrive-Track1"
SMALL = {"population": 20, "generations": 6, "episodes": 1, "validation_episodes": 5}
BRIEF = SMALL | {"env_args": {"seconds": 15}}


def contents(folder):
    """Every file that a run's result is in, less the time that each generation took."""
    files = {
        path.name: path.read_bytes()
        for path in folder.iterdir()
        if path.name not in (".lock", "checkpoint.json")
    }
    rows = [line.split(b",") for line in files["history.csv"].splitlines()]
    seconds = rows[0].index(b"seconds")
    return files | {"history.csv": [row[:seconds] + row[seconds + 1 :] for row in rows]}
