import os

os.environ.setdefault("SDL_VIDEODRIVER", "dummy")

from hypothesis import settings

import envs  # noqa: F401 - registers the ids

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")
