"""Install the emulators and Hadoop's S3 connector on first use, or skip with the reason."""

import shutil
import subprocess
import sys
from pathlib import Path

import pyspark
import pytest

from tests.spark.deployed.support import REPOSITORY

TOOLS = REPOSITORY / "build" / "stores"


def installed(name, *command):
    """The folder that ``command`` fills, where it says FOLDER."""
    folder = TOOLS / name
    if not (folder / "installed").exists():
        if not shutil.which(command[0]):
            pytest.skip(f"installing {name} needs {command[0]}")
        folder.mkdir(parents=True, exist_ok=True)
        command = [str(part).replace("FOLDER", str(folder)) for part in command]
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode:
            pytest.skip(f"cannot install {name}: {(done.stdout + done.stderr)[-500:]}")
        (folder / "installed").touch()
    return folder


def gcs_emulator():
    pip = sys.executable, "-m", "pip", "install", "--upgrade", "--target", "FOLDER"
    return installed("gcs", *pip, "gcp-storage-emulator==2026.7.19")


def azurite():
    folder = installed(
        "azurite", "npm", "install", "--prefix", "FOLDER", "--ignore-scripts", "azurite@3.35.0"
    )
    return folder / "node_modules" / ".bin" / "azurite-blob"


def s3a_jars():
    """They must be of the Hadoop that Spark holds."""
    [client] = Path(pyspark.__file__).parent.glob("jars/hadoop-client-api-*.jar")
    version = client.stem.rpartition("-")[2]
    maven = "mvn", "--batch-mode", "--quiet", "--file", Path(__file__).with_name("pom.xml")
    settings = (
        f"-Dhadoop.version={version}",
        "-DoutputDirectory=FOLDER",
        "-DexcludeGroupIds=io.netty,org.slf4j",
    )
    return installed(f"s3a-{version}", *maven, "dependency:copy-dependencies", *settings)
