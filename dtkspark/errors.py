"""Errors that a user can act on. The command line prints them without a traceback."""

DISK_FULL = "No space left on device"  # Arrow and Java keep the text, but not always the number


class DtkError(ValueError):
    """Bad input or settings. The message names the cause and the remedy."""


class RecordError(DtkError):
    """One record is unusable. Whoever knows its file and line adds them to the message."""


class MachineFailure(DtkError):
    """The machines failed, not the input, so the same job may succeed when it is run again."""


class StoreFailure(OSError):
    """A remote store refused a request or kept failing. It says nothing against the file itself."""


class DtkWarning(UserWarning):
    """The work goes on, but its result may not be what the user wants."""


def unshared(location: object) -> MachineFailure:
    return MachineFailure(
        f"an executor cannot see {location}: a local path works only on a file system that every machine "
        "mounts. Use a shared mount, or an s3://, gs:// or hdfs:// URI."
    )


def write_failure(out: object, error: OSError) -> str:
    if DISK_FULL in str(error):
        return f"the disk that holds {out} is full"
    if isinstance(error, StoreFailure):
        return str(error)
    return f"the job that writes {out} failed: {error}"
