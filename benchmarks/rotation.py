"""What impressions are worth, to simulated listeners who use the real product for four weeks.

    python -m benchmarks.rotation [HABITS]...

The job runs once a week and refreshes on the other days. Both sides of a comparison have the same
hidden artists. See `listeners.py` for the simulation.
"""

import sys
from tempfile import TemporaryDirectory

from benchmarks.listeners import Habits, Listeners, lastfm_project

HABITS = {
    "usual": Habits(),
    "hesitant": Habits(visit_chance=0.5, look_chance=lambda k: 0.8 ** (k - 1), take_up_chance=0.3),
}


def discoveries(habits, impressions):
    """Per user, after each day; and what the last run noted."""
    with TemporaryDirectory() as folder:
        recommender = lastfm_project(folder)
        listeners = Listeners(recommender, habits, timed=False, impressions=impressions)
        found = listeners.live(days=28, run_every=7).mean().cumsum()
        notes = "SELECT note FROM run_stages WHERE note LIKE '%half-life%' ORDER BY run_id DESC"
        return found, [*recommender.sql(notes, warehouse=True).note, ""][0].rpartition("; ")[2]


if __name__ == "__main__":
    for name in sys.argv[1:] or HABITS:
        (without, _), (rotated, learned) = (discoveries(HABITS[name], on) for on in (False, True))
        for day in 7, 14, 28:
            ratio = rotated[day] / without[day]
            print(f"{name}, day {day}: {without[day]:.2f} to {rotated[day]:.2f}, {ratio:.2f} times")
        print(f"{name}, {learned}", flush=True)
