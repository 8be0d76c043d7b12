"""Find a Java runtime that can start Spark."""

import os
import re
import subprocess
from dataclasses import dataclass

from dtkspark.errors import DtkError
from dtkspark.spark.release import spark_release


@dataclass(frozen=True)
class _Runtime:
    home: str
    version: int


def find_java_home() -> str:
    """The home of the Java in JAVA_HOME, or else of the one on the PATH, if its version suits Spark."""
    programs = {"the java on the PATH": "java"}
    if home := os.environ.get("JAVA_HOME"):
        programs = {f"JAVA_HOME ({home})": os.path.join(home, "bin", "java"), **programs}
    oldest, newest = _supported_versions()
    faults = []
    for place, program in programs.items():
        runtime = _ask(program)
        if runtime and oldest <= runtime.version <= (newest or runtime.version):
            return runtime.home
        faults.append(f"{place} is Java {runtime.version}" if runtime else f"{place} is missing or broken")
    versions = f"{oldest} to {newest}" if newest else f"{oldest} or later"
    raise DtkError(
        f"Spark {'.'.join(map(str, spark_release()))} needs Java {versions}, but {' and '.join(faults)}. "
        "Set JAVA_HOME to one. To install it, use your system's packages, or:\n"
        "  conda install -c conda-forge openjdk=17"
    )


def _supported_versions() -> tuple[int, int | None]:
    """The oldest Java that this Spark takes, and the newest if later ones are known to fail."""
    release = spark_release()
    if release < (4, 0):
        return 8, 17  # its Arrow cannot allocate memory on 21
    return 17, 21 if release < (4, 2) else None  # before 4.2, its Hadoop calls what Java 23 withdrew


def _ask(program: str) -> _Runtime | None:
    """What a `java` program says of itself. It may be a link, or a version manager's shim."""
    try:
        report = subprocess.check_output(
            [program, "-XshowSettings:properties", "-version"],
            stdin=subprocess.DEVNULL,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            timeout=60,
        )
    except (OSError, subprocess.SubprocessError):
        return None
    home = re.search(r"java\.home = (.+)", report)
    version = re.search(r"java\.version = (?:1\.)?(\d+)", report)  # Java 8 calls itself 1.8
    return _Runtime(home[1], int(version[1])) if home and version else None
