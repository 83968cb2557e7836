"""Converts a stream of RGB frames, of any length, to the YUV 4:2:0 that video encoders take.

Both files are raw and memory-mapped, and only a few frames are on the device at a time:

    ffmpeg -i clip.mp4 -s 1280x720 -f rawvideo -pix_fmt rgb24 clip.rgb
    python rgb_to_yuv.py --rgb clip.rgb clip.yuv
    ffplay -f rawvideo -pixel_format yuv420p -video_size 1280x720 clip.yuv

Without --rgb it makes up a clip.
"""

import argparse
import sys
import time
from pathlib import Path

import numpy as np

import wherry

# BT.601 with studio range. A thread takes a square of four pixels, which share their U and V.
SOURCE = """
__global__ void to_yuv(unsigned char *yuv, const uchar3 *rgb, int width, int height, int frames)
{
    size_t pixels = (size_t)width * height, squares = pixels / 4;
    size_t thread = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
    size_t frame = thread / squares, square = thread % squares;
    if (frame >= frames)
        return;
    rgb += frame * pixels;
    yuv += frame * (pixels + 2 * squares);

    size_t corner = square / (width / 2) * 2 * width + square % (width / 2) * 2;
    int r = 0, g = 0, b = 0;
    for (int i = 0; i < 4; i++) {
        size_t at = corner + i / 2 * width + i % 2;
        uchar3 pixel = rgb[at];
        yuv[at] = 16 + ((66 * pixel.x + 129 * pixel.y + 25 * pixel.z + 128) >> 8);
        r += pixel.x, g += pixel.y, b += pixel.z;
    }
    yuv[pixels + square] = 128 + ((-38 * r - 74 * g + 112 * b + 512) >> 10);
    yuv[pixels + squares + square] = 128 + ((112 * r - 94 * g - 18 * b + 512) >> 10);
}
"""


def convert(rgb, yuv):
    """Each item of the two arrays is a frame. Returns the seconds that it took."""
    _, height, width, _ = rgb.shape
    to_yuv = wherry.Module(SOURCE).kernel("to_yuv")
    pipeline = wherry.Pipeline()
    start = time.perf_counter()
    pipeline.run(
        to_yuv,
        wherry.Out(yuv),
        wherry.In(rgb),
        width,
        height,
        pipeline.COUNT,
        threads_per_item=width * height // 4,
        progress=lambda done, frames: print(f"\r{done} of {frames}", end="", file=sys.stderr),
    )
    print(file=sys.stderr)
    return time.perf_counter() - start


def by_numpy(frame):
    """The same for one frame, in floating point, from the standard's own weights."""
    red, green, blue = np.moveaxis(frame / 255, 2, 0)
    luma = 0.299 * red + 0.587 * green + 0.114 * blue
    planes = [16 + 219 * luma]
    for difference in (blue - luma) / 1.772, (red - luma) / 1.402:
        planes.append(128 + 224 * difference.reshape(len(frame) // 2, 2, -1, 2).mean((1, 3)))
    return np.concatenate([plane.ravel() for plane in planes])


def made_up_clip(frames, height, width):
    """Coloured waves that drift to the left."""
    y, x = np.ogrid[:height, : width + 4 * frames]
    waves = np.stack([np.sin(x / 37 + y / 91 * turn + turn) for turn in (-2, 1, 3)], axis=2)
    scene = (127.5 + 127.5 * waves).astype(np.uint8)
    return np.stack([scene[:, 4 * frame : 4 * frame + width] for frame in range(frames)])


def mapped_clip(path, height, width):
    size = path.stat().st_size
    if not size or size % (height * width * 3):
        sys.exit(f"{path}: {size} bytes are no whole number of {width} x {height} RGB frames")
    return np.memmap(path, np.uint8, "r").reshape(-1, height, width, 3)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("yuv", nargs="?", type=Path, default="clip.yuv")
    parser.add_argument("--rgb", type=Path)
    parser.add_argument("--size", nargs=2, type=int, default=(1280, 720), metavar=("W", "H"))
    args = parser.parse_args()
    width, height = args.size
    if min(width, height) < 2 or width % 2 or height % 2:
        parser.error("the width and the height must be even, and at least 2")
    try:
        rgb = mapped_clip(args.rgb, height, width) if args.rgb else made_up_clip(60, height, width)
        if args.rgb and args.yuv.exists() and args.yuv.samefile(args.rgb):
            sys.exit(f"{args.yuv} is the input, and would be overwritten")
        yuv = np.memmap(args.yuv, np.uint8, "w+", shape=(len(rgb), width * height * 3 // 2))
    except OSError as error:
        sys.exit(f"{error.filename}: {error.strerror}")

    rate = len(rgb) / convert(rgb, yuv)
    yuv.flush()
    print(f"{rate:.0f} frames a second on {wherry.find_device().name}; wrote {args.yuv}")
    error = max(abs(yuv[i] - by_numpy(rgb[i])).max() for i in {0, len(rgb) // 2, len(rgb) - 1})
    print(f"the first, middle and last frames are within {error:.2f} levels of NumPy's")
    return 0 if error < 1.5 else 1


if __name__ == "__main__":
    sys.exit(main())
