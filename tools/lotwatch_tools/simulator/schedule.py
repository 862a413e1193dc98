"""Fills a script with ordinary life and unusual walks."""

from collections.abc import Sequence

from lotwatch_hw.errors import InputError
from lotwatch_tools.simulator.life import Life, Part
from lotwatch_tools.simulator.people import Person
from lotwatch_tools.simulator.script import Script
from lotwatch_tools.simulator.unusual import BEHAVIOURS

WALKS_PER_MINUTE = 6.0  # keeps two or three people in view
LEAD_IN = 5.0  # s before the first unusual walk
LONGEST_WALK = 110.0  # s that an unusual walk and the clip after it may need
ATTEMPTS = 12  # at an ordinary event, before it is given up for lack of room


def populate(
    script: Script,
    seconds: float,
    walks_per_minute: float = WALKS_PER_MINUTE,
    unusual: int = 0,
    behaviours: Sequence[str] = (),
) -> None:
    """Unusual walks take the behaviours in turn, spread evenly and early enough to finish if time allows."""
    for name in behaviours:
        if name not in BEHAVIOURS:
            raise InputError(f"no behaviour is called {name!r}: choose from {', '.join(BEHAVIOURS)}")
    names = list(behaviours or BEHAVIOURS)
    life, rng = Life(script), script.rng
    spacing = max((seconds - LEAD_IN - LONGEST_WALK) / max(unusual - 0.5, 1), min(4.0, seconds / 2 / max(unusual, 1)))
    due = [
        (min(LEAD_IN, seconds / 4) + (i + rng.uniform(0, 0.5)) * spacing, names[i % len(names)]) for i in range(unusual)
    ]
    interval = 60 / walks_per_minute if walks_per_minute else seconds * 1e9
    now = rng.uniform(0, 0.3) * interval
    while now < seconds or due:
        if due and due[0][0] <= now:
            _add_unusual(life, *due.pop(0))
            continue
        event, walks = life.choose_event()
        if not any(event(now) for _ in range(ATTEMPTS)):
            any(life.walker(now) for _ in range(ATTEMPTS))
        now += rng.gamma(2, walks * interval / 2)


def _add_unusual(life: Life, now: float, behaviour: str) -> None:
    for attempt in range(400):
        start = now + 0.1 * attempt
        if plan := BEHAVIOURS[behaviour](life, start):
            motion = life.script.walking(plan.waypoints, start, plan.speed)
            if life.admit(now, Part(Person.random(life.rng), motion, behaviour), unusual=True):
                life.busy_until.update({bay: max(motion.end, life.busy_until[bay]) for bay in plan.bays})
                return
    raise InputError(
        f"no room for an unusual walk ({behaviour}) at {now:.0f} s: ask for fewer walks, or another seed or layout"
    )
