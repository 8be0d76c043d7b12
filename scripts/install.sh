#!/bin/sh
# Usage: install.sh REQUIREMENT
# Create .venv unless it exists, and install the project into it, editable.
set -eu
cd "$(dirname "$0")/.."
. scripts/common.sh

# Debian ships Python without ensurepip, and then cannot make a virtual environment.
suitable() { "$1" -c 'import ensurepip, sys, venv; sys.exit(sys.version_info < (3, 11))' >/dev/null 2>&1; }

find_python() {
    # Known versions come first, since Numba's wheels lag behind each new Python.
    for candidate in python3.13 python3.12 python3.11 python3.14 python3 python \
        "${PYENV_ROOT:-${HOME:-}/.pyenv}"/versions/3.1[1-4]*/bin/python; do
        if suitable "$candidate"; then
            echo "$candidate"
            return
        fi
    done
    return 1
}

install_python() {
    if is_root && have apt-get; then
        apt_install_first python3.13-venv python3.12-venv python3.11-venv python3-venv
    elif is_root && have dnf; then
        dnf_install_first python3.12 python3.11
    elif have brew; then
        brew install python@3.12
    fi
}

python_install_line() {
    if [ "$(uname)" = Darwin ]; then
        echo "brew install python@3.12"
    elif have apt-get; then
        # Where python3 is too old, a newer one is a package of its own.
        package=python3.11-venv
        if python3 -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null || ! have python3; then
            package=python3-venv
        fi
        echo "sudo apt-get update && sudo apt-get install -y $package"
    elif have dnf; then
        echo "sudo dnf install -y python3.12"
    else
        echo "conda install -c conda-forge python=3.12"
    fi
}

if ! .venv/bin/python -m pip --version >/dev/null 2>&1; then
    if [ -n "${PYTHON:-}" ]; then
        python=$PYTHON
        if ! suitable "$python"; then
            say "PYTHON=$python is not Python 3.11 or later with the venv and ensurepip modules."
            exit 1
        fi
    elif suitable .venv/bin/python; then
        python= # made without pip, as uv does
    elif ! python=$(find_python); then
        install_python </dev/null >&2 || true
        if ! python=$(find_python); then
            say "dtkspark needs Python 3.11 or later, with venv. Set PYTHON to one, or install it with:"
            say "  $(python_install_line)"
            exit 1
        fi
    fi
    if [ -n "$python" ]; then
        say "Creating .venv with $("$python" --version)"
        "$python" -m venv --clear .venv
    else
        .venv/bin/python -m ensurepip >/dev/null
    fi
fi

say "Installing dtkspark into .venv. The first time takes a few minutes: pyspark is large."
.venv/bin/python -m pip install --quiet --disable-pip-version-check --no-input --editable "$1"
