"""Blender from Debian's packages, in a root of its own: the one route that also serves Linux arm64."""

import os
import shutil
import subprocess
from pathlib import Path
from tempfile import gettempdir

# Debian's Blender links the system's BLAS, which then also serves torch. The default one is ten times slower.
PACKAGES = "blender,libopenblas0-openmp,python3-numpy,python3-requests,python3-cattr,xvfb,xauth,libgl1-mesa-dri,libegl1"
DESKTOP_LIBRARIES = (
    "libxi6",
    "libxxf86vm1",
    "libxfixes3",
    "libxrender1",
    "libxkbcommon0",
    "libsm6",
    "libgl1",
    "libgomp1",
)
_SYSTEM_FOLDERS = {"bin", "boot", "etc", "lib", "lib32", "lib64", "libx32", "run", "sbin", "usr", "var"}

# Arguments: the root, the folders to share, "--", the command. The mounts end with the command.
_ENTER = """
root=$1; shift
while [ "$1" != -- ]; do mkdir -p "$root$1" && mount --rbind "$1" "$root$1" || exit; shift; done; shift
exec chroot "$root" env --chdir="$PWD" PATH=/usr/bin:/usr/sbin LANG=C.UTF-8 "$@"
"""


def apt_install(*packages: str) -> None:
    subprocess.run(["apt-get", "update", "-qq"], check=True)
    subprocess.run(["apt-get", "install", "-qq", "--no-install-recommends", *packages], check=True)


def _host_acquire_settings() -> list[str]:
    """How the host reaches its mirror: proxies, and its own choices on dated Release files."""
    dump = subprocess.check_output(["apt-config", "dump", "--no-empty", "Acquire"], text=True)
    return [line for line in dump.splitlines() if not line.startswith("Acquire::IndexTargets")]


def make_root(cache: Path, suite: str) -> Path:
    """Blender's root for "trixie" or "sid", made on first use: about a minute and 1.3 GB."""
    root = _bootstrap(cache, suite, suite, "--variant=apt", f"--include={PACKAGES}")
    if not (mtab := root / "etc" / "mtab").is_symlink():
        mtab.symlink_to("/proc/self/mounts")  # Blender warns at every start without it
    return root


def unpack(cache: Path, name: str, suite: str, architecture: str, *packages: str) -> Path:
    """The files of some packages and of all that they need. Nothing in them is run, so any architecture will do."""
    options = "--variant=extract", f"--architectures={architecture}", f"--include={','.join(packages)}"
    return _bootstrap(cache, name, suite, *options)


def _bootstrap(cache: Path, name: str, suite: str, *options: str) -> Path:
    root = cache / name
    if os.geteuid() != 0 or not shutil.which("apt-get"):
        raise SystemExit(
            "No Blender found. Install 4.2 or later and put it on the PATH or in $BLENDER, "
            "or run this as root on Debian or Ubuntu to have one fetched."
        )
    if root.exists():
        return root
    if not shutil.which("mmdebstrap"):
        apt_install("mmdebstrap", "debian-archive-keyring")
    options += tuple(f"--aptopt={setting}" for setting in _host_acquire_settings())
    if suite == "sid":  # an older host lacks the keys that sign it
        options += (f"--keyring={make_root(cache, 'trixie')}/usr/share/keyrings/debian-archive-keyring.gpg",)
    unfinished = root.with_name(f"{name}.partial")
    if unfinished.exists():
        subprocess.run(["rm", "-rf", "--one-file-system", unfinished], check=True)
    cache.mkdir(parents=True, exist_ok=True)
    print(f"Fetching packages of Debian {suite} into {root}", flush=True)
    subprocess.run(["unshare", "--mount", "mmdebstrap", "--quiet", *options, suite, unfinished], check=True)
    return unfinished.rename(root)


def enter(root: Path) -> list[str]:
    """The start of a command line that runs in the root, with no network and the user's files at their own paths."""
    places = [path.resolve() for path in (Path.cwd(), Path(__file__).parents[1], root.parent, Path(gettempdir()))]
    # The whole top folder, so that files beside the checkout can be named, unless the root has its own of that name.
    shared = {path if path.parts[1] in _SYSTEM_FOLDERS else Path(*path.parts[:2]) for path in places}
    folders = ["/dev", "/proc", "/sys", *sorted(map(str, shared))]
    return ["unshare", "--mount", "--net", "sh", "-c", _ENTER, "sh", str(root), *folders, "--"]
