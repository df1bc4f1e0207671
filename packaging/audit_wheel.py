"""Check that a wheel is small, self-contained and licensed: audit_wheel.py WHEEL.

Needs pyelftools. auditwheel checks the symbol versions that the manylinux tag promises.
"""

import io
import re
import sys
import zipfile
from collections.abc import Iterator
from pathlib import Path

from elftools.elf.elffile import ELFFile

MAX_BYTES = 20_000_000
ENTRY_POINT = "PyInit__core"
SYSTEM_LIBRARY = re.compile(r"(lib(c|m|dl|rt|pthread|gcc_s)|ld-linux[\w-]*)\.so\.\d")
BUNDLED = (
    *("opencv", "libjpeg-turbo", "libpng", "tiff", "libwebp", "hdf5", "libaec"),
    *("libdeflate", "libzstd", "zlib", "highway", "pybind11", "libstdcxx"),
    *("giflib", "libavif", "dav1d", "openjpeg", "lerc", "liblzma-static"),
    *("c-blosc", "lz4", "simdjson"),
)


def exported_symbols(elf: ELFFile) -> list[str]:
    return [
        symbol.name
        for symbol in elf.get_section_by_name(".dynsym").iter_symbols()
        if symbol["st_shndx"] != "SHN_UNDEF" and symbol["st_info"]["bind"] != "STB_LOCAL"
    ]


def outside_references(elf: ELFFile, inside: set[str]) -> Iterator[str]:
    """The libraries and search folders that are neither the wheel's nor every system's."""
    for tag in elf.get_section_by_name(".dynamic").iter_tags():
        if hasattr(tag, "needed"):
            if tag.needed not in inside and not SYSTEM_LIBRARY.fullmatch(tag.needed):
                yield tag.needed
        elif folders := getattr(tag, "rpath", "") or getattr(tag, "runpath", ""):
            yield from (path for path in folders.split(":") if not path.startswith("$ORIGIN"))


def unresolved_symbols(module: ELFFile, libraries: list[ELFFile]) -> list[str]:
    """What a static library forgot to bring. The system's symbols all carry a version."""
    provided = {name for library in libraries for name in exported_symbols(library)}
    versions = module.get_section_by_name(".gnu.version")
    return [
        symbol.name
        for index, symbol in enumerate(module.get_section_by_name(".dynsym").iter_symbols())
        if symbol["st_info"]["bind"] == "STB_GLOBAL"
        and isinstance(versions.get_symbol(index)["ndx"], str)
        and symbol.name not in provided
        and not symbol.name.startswith(("Py", "_Py"))
    ]


def faults(path: Path) -> Iterator[str]:
    if path.stat().st_size > MAX_BYTES:
        yield f"it is larger than {MAX_BYTES:,} bytes"
    with zipfile.ZipFile(path) as wheel:
        names = wheel.namelist()
        binaries = {
            Path(name).name: ELFFile(io.BytesIO(wheel.read(name)))
            for name in names
            if re.search(r"\.so(\.\d+)*$", name)
        }
    for name, elf in binaries.items():
        for reference in outside_references(elf, set(binaries)):
            yield f"{name} refers to {reference}, which is outside the wheel"
    (module,) = (elf for name, elf in binaries.items() if name.startswith("_core."))
    if (exported := exported_symbols(module)) != [ENTRY_POINT]:
        yield f"it exports {len(exported)} symbols, not {ENTRY_POINT} alone: {exported[:5]}"
    if unresolved := unresolved_symbols(module, list(binaries.values())):
        yield f"nothing defines {len(unresolved)} of its symbols: {unresolved[:5]}"
    for library in BUNDLED:
        if not any(f".dist-info/licenses/bundled/{library}-" in name for name in names):
            yield f"it lacks the licence of {library}"


def main(path: Path) -> None:
    if found := list(faults(path)):
        sys.exit("\n".join(f"{path.name}: {fault}" for fault in found))
    print(
        f"{path.name}: {path.stat().st_size / 1e6:.1f} MB, exports {ENTRY_POINT} alone, "
        f"needs no outside library, carries {len(BUNDLED)} libraries' licences"
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
