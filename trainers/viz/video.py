"""Write frames to a .mp4 or a .gif."""

import contextlib
import subprocess
import tempfile
import uuid
from collections.abc import Iterable
from itertools import chain
from pathlib import Path

import imageio_ffmpeg

from inputcheck.marks import MARK, check_ours
from jitcore.arrays import UInt8Array

_OPTIONS = {
    ".mp4": [
        *("-c:v", "libx264", "-preset", "veryfast", "-crf", "25", "-pix_fmt", "yuv420p"),
        *("-vf", "pad=ceil(iw/2)*2:ceil(ih/2)*2"),  # that format needs even sides
        *("-metadata", f"comment={MARK}"),
    ],
    # One palette for a whole GIF would hold every frame in memory.
    ".gif": ["-vf", "split[a][b];[a]palettegen=stats_mode=single[p];[b][p]paletteuse=new=1"],
}


def save_video(frames: Iterable[UInt8Array], fps: int, path: Path) -> None:
    """Encode frames as they come, and put the file in place only once it is whole."""
    suffix = path.suffix.lower()
    if suffix not in _OPTIONS:
        raise ValueError(f"{path}: a video must end in .gif or .mp4")
    check_ours(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}{suffix}").absolute()
    partial.touch()  # so that a folder that cannot be written gives a plain error
    try:
        if complaint := _encode(frames, fps, [*_OPTIONS[suffix], str(partial)]):
            raise OSError(f"could not write {path}: {complaint}")
        if suffix == ".gif":
            _mark_gif(partial)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def _encode(frames: Iterable[UInt8Array], fps: int, output: list[str]) -> str:
    """Give ffmpeg's complaint, if it has one. imageio's own writer does not ask how it ended."""
    frames = iter(frames)
    first = next(frames)
    height, width, _ = first.shape
    command = [imageio_ffmpeg.get_ffmpeg_exe(), "-y", "-loglevel", "error", "-f", "rawvideo"]
    command += ["-pix_fmt", "rgb24", "-s", f"{width}x{height}", "-r", str(fps), "-i", "-", *output]
    with tempfile.TemporaryFile() as log:
        # A broken pipe means that ffmpeg has given up, and its log says why.
        with (
            contextlib.suppress(BrokenPipeError),
            subprocess.Popen(command, stdin=subprocess.PIPE, stderr=log) as ffmpeg,
        ):
            assert ffmpeg.stdin is not None
            for frame in chain([first], frames):
                if frame.shape != first.shape:
                    raise ValueError(
                        f"a video's frames need one size: {first.shape}, {frame.shape}"
                    )
                ffmpeg.stdin.write(frame.tobytes())
        log.seek(0)
        lines = log.read().decode(errors="replace").splitlines()
    if ffmpeg.wait():
        lines.append(f"ffmpeg ended with code {ffmpeg.returncode}")
    return lines[0] if lines else ""


def _mark_gif(path: Path) -> None:
    """ffmpeg writes no comment in a GIF, so put one before the byte that ends the file."""
    with path.open("r+b") as file:
        file.seek(-1, 2)
        file.write(b"\x21\xfe" + bytes([len(MARK)]) + MARK.encode() + b"\x00\x3b")
