"""What a run keeps: its folder, its identity and its champion."""
