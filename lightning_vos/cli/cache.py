"""`cache`: what is kept between runs, and clearing it."""

from lightning_vos.cli.plain_parser import PlainParser
from lightning_vos.errors import InputError
from lightning_vos.runs import atomic
from lightning_vos.runs.cache import cache_dir, files_in

PARTS = {
    "stages": "detections, masks and scores, for sweeps and tables",
    "features": "frozen features, for training",
    "graphs": "networks exported for OpenVINO",
    "indexes": "the lists of large training sets",
}


def main(arguments: list[str]) -> None:
    parser = PlainParser("lightning-vos cache", description="Show or clear work that can be done again.")
    parser.add_argument("action", nargs="?", choices=["show", "clear"], default="show")
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"{', '.join(PARTS)}; all if none is named")
    flags = parser.parse_args(arguments)
    if unknown := set(flags.parts) - set(PARTS):
        raise InputError(f"{min(unknown)}: no such part of the cache; choose from {', '.join(PARTS)}")
    print(cache_dir())
    for name in flags.parts or PARTS:
        size = sum(status.st_size for status, _ in files_in(cache_dir() / name))
        if flags.action == "clear":
            atomic.remove(cache_dir() / name)
        print(f"  {name:<9}{size / 1e6:>9,.0f} MB  {'cleared' if flags.action == 'clear' else PARTS[name]}")
