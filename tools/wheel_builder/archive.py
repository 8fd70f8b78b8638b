"""The wheel format. The same files always give the same bytes."""
from __future__ import annotations

import base64
import csv
import hashlib
import io
import stat
import zipfile
from pathlib import Path


def record_of(files: dict[str, bytes], own_name: str) -> bytes:
    text = io.StringIO()
    rows = csv.writer(text, lineterminator="\n")
    for name, data in files.items():
        digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
        rows.writerow((name, f"sha256={digest}", len(data)))
    rows.writerow((own_name, "", ""))
    return text.getvalue().encode()


def write_wheel(directory: Path, release: str, tag: str, files: dict[str, bytes]) -> Path:
    description = f"Wheel-Version: 1.0\nGenerator: holdfast\nRoot-Is-Purelib: false\nTag: {tag}\n"
    files = {**files, f"{release}.dist-info/WHEEL": description.encode()}
    record = f"{release}.dist-info/RECORD"
    files[record] = record_of(files, record)

    wheel = directory / f"{release}-{tag}.whl"
    unfinished = wheel.with_suffix(".part")
    with zipfile.ZipFile(unfinished, "w") as archive:
        for name, data in files.items():
            entry = zipfile.ZipInfo(name)
            mode = 0o755 if name.startswith(f"{release}.data/scripts/") else 0o644
            entry.external_attr = (stat.S_IFREG | mode) << 16
            archive.writestr(entry, data, zipfile.ZIP_DEFLATED)
    return unfinished.replace(wheel)
