"""`export`: tracks as COCO JSON and as MOT text."""

import re
from collections import Counter
from pathlib import Path

from tqdm import tqdm

from lightning_vos.cli.plain_parser import PlainParser
from lightning_vos.data.exports import DEFAULT_CATEGORY, write_coco, write_images, write_mot
from lightning_vos.data.tracks import Tracks, read_tracks
from lightning_vos.errors import InputError
from lightning_vos.runs.folder import open_run
from lightning_vos.runs.record import read_record

OUTPUTS = {"coco": "coco.json", "mot": "mot", "images": "images"}


def _parser() -> PlainParser:
    parser = PlainParser("lightning-vos export", description="Write tracks in other tools' formats.")
    parser.add_argument("runs", nargs="+", metavar="RUN_DIR", help="the --out of `track`; its name is the video's")
    parser.add_argument("--format", choices=["coco", "mot"], help="if not both")
    parser.add_argument(
        "--category",
        action="append",
        metavar="[ID=]NAME",
        help=f"COCO's category for one object id, or for the rest, if not `{DEFAULT_CATEGORY}`",
    )
    parser.add_argument("--images", action="store_true", help="also write the frames, as images/NAME/00000.jpg")
    parser.add_argument("--out", required=True, metavar="DIR", help="gets coco.json and mot/NAME.txt")
    return parser


def _categories(texts: list[str], runs: list[Tracks]) -> dict[int | None, str]:
    known, categories = {key for run in runs for key in run.object_ids}, dict[int | None, str]()
    for text in texts:
        numbered = re.fullmatch(r"\s*([0-9]{1,9})\s*=(.*)", text)
        key, name = (int(numbered[1]), numbered[2].strip()) if numbered else (None, text.strip())
        if not name or key in categories:
            raise InputError(f"--category {text}: expected one NAME for all objects, and one ID=NAME for any other")
        if key is not None and key not in known:
            raise InputError(f"--category {text}: the objects' ids are {', '.join(map(str, sorted(known)))}")
        categories[key] = name
    return categories


def main(arguments: list[str]) -> None:
    flags = _parser().parse_args(arguments)
    runs = [read_tracks(folder) for folder in dict.fromkeys(Path(run).expanduser() for run in flags.runs)]
    name, copies = Counter(run.name for run in runs).most_common(1)[0]
    if copies > 1:
        raise InputError(f"{name}: {copies} runs have this name, which becomes their video's; rename their folders")
    categories, out = _categories(flags.category or [], runs), Path(flags.out).expanduser()
    wanted = [*([flags.format] if flags.format else ["coco", "mot"]), *["images"] * flags.images]
    identity = {"runs": [run.folder.resolve() for run in runs], "formats": wanted, "categories": flags.category}
    frames = sum(run.length for run in runs)
    # Only an earlier export's own files are removed: `images` may well be the user's folder.
    earlier = (read_record(out) or {}).get("identity", {}).get("formats", [])
    written = [each for each in OUTPUTS if each in (*wanted, *earlier)]
    for each in set(wanted) - set(earlier):
        if (out / OUTPUTS[each]).exists():
            raise InputError(
                f"{out / OUTPUTS[each]}: not written by `export`, which would replace it; choose another --out"
            )
    with (
        open_run(out, "export", identity, outputs=[OUTPUTS[each] for each in written], start_over=True) as record,
        tqdm(total=frames * (("coco" in wanted) + flags.images), unit="frame", disable=None, leave=False) as bar,
    ):
        record.update(device="cpu", frames=frames)
        if "coco" in wanted:
            write_coco(out / OUTPUTS["coco"], runs, categories, flags.images, bar.update)
        for run in runs:
            if "mot" in wanted:
                write_mot(out / OUTPUTS["mot"] / f"{run.name}.txt", run)
            if flags.images:
                write_images(out / OUTPUTS["images"], run, bar.update)
    for run in runs:
        if not run.whole:
            print(f"{run.folder}: tracking stopped early, so only its first {run.length} frames are there")
    print(f"Exported {frames} frames as {' and '.join(str(out / OUTPUTS[each]) for each in wanted)}")
