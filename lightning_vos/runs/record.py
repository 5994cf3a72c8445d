"""`run.json`: what a command was asked to do, with which code, and how it went."""

import json
import subprocess
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path
from typing import Any

from lightning_vos.errors import InputError
from lightning_vos.runs.atomic import to_json

RECORD_NAME = "run.json"
FORMAT_VERSION = 1


def git_commit() -> str | None:
    """The commit of this package's own code, ending in `-dirty` after edits. None if it came from a plain wheel."""
    checkout = Path(__file__).resolve().parents[2]
    if not (checkout / ".git").exists():
        origin = json.loads(metadata.distribution("lightning-vos").read_text("direct_url.json") or "{}")
        return origin.get("vcs_info", {}).get("commit_id")
    command = ["git", "--no-optional-locks", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
    try:
        return subprocess.run(command, cwd=checkout, capture_output=True, text=True).stdout.strip() or None
    except FileNotFoundError:
        return None


def new_record(command: str, identity: dict[str, Any], config: dict[str, Any]) -> dict[str, Any]:
    return {
        "format_version": FORMAT_VERSION,
        "command": command,
        "status": "running",
        "started": datetime.now(UTC).isoformat(timespec="seconds"),
        "package_version": metadata.version("lightning-vos"),
        "git_commit": git_commit(),
        "identity": identity,
        "config": config,
        "seed": None,
        "device": None,
        "weights": {},
        "seconds": {},
    }


def as_stored(value: Any) -> Any:
    """As it comes back from JSON, to be compared with what a record has."""
    return json.loads(to_json(value))


def provenance_fields(by_stage: dict[str, dict[str, Any]]) -> dict[str, Any]:
    """A tracker's `provenance()` as fields of the record. With no network, the device is the CPU."""
    devices = sorted({str(stage["device"]) for stage in by_stage.values() if "device" in stage})
    weights = {name: stage["weights"] for name, stage in by_stage.items() if "weights" in stage}
    cached = {"cached": True} if any(stage.get("cached") for stage in by_stage.values()) else {}
    return {"device": ", ".join(devices) or "cpu", "weights": weights, "provenance": by_stage, **cached}


def read_record(folder: Path) -> dict[str, Any] | None:
    """The `run.json` in that folder, or None if it has none."""
    path = folder / RECORD_NAME
    if not path.is_file():
        return None
    try:
        record = json.loads(path.read_bytes())
    except ValueError:
        record = None
    if not isinstance(record, dict) or not {"format_version", "command", "identity"} <= record.keys():
        raise InputError(f"{path}: damaged, or not written by lightning-vos")
    if record["format_version"] != FORMAT_VERSION:
        raise InputError(f"{path}: has format {record['format_version']}, and this version reads {FORMAT_VERSION}")
    return record
