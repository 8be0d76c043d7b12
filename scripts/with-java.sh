#!/bin/sh
# Usage: with-java.sh COMMAND [ARGUMENT...]
# Run a command with JAVA_HOME set and .venv/bin on PATH. A missing Java is installed
# where that needs no prompt; otherwise the line that installs it is printed.
set -eu
cd "$(dirname "$0")/.."
. scripts/common.sh

NO_JAVA=3 # tells a missing Java from a broken environment, which installing Java would not mend

# Prints the home, or else the reason and the remedy.
find_java() {
    status=0
    # Homebrew and conda leave the Java that install_java asks for off the PATH.
    installed="$PWD/.jdk/bin"
    if have brew; then installed="$installed:$(brew --prefix)/opt/openjdk@21/bin"; fi
    found=$(PATH="$installed:$PATH" .venv/bin/python -c "
from dtkspark.errors import DtkError
from dtkspark.spark.startup.java import find_java_home
try:
    print(find_java_home())
except DtkError as error:
    print(error)
    raise SystemExit($NO_JAVA)
") || status=$?
    [ "$status" = 0 ] || [ "$status" = "$NO_JAVA" ] || exit "$status"
    return "$status"
}

install_java() {
    case $1 in
    apt-get) apt_install_first openjdk-21-jre-headless openjdk-17-jre-headless default-jre-headless ;;
    dnf) dnf_install_first java-21-openjdk-headless java-17-openjdk-headless \
        java-21-amazon-corretto-headless java-25-openjdk-headless ;;
    brew) NONINTERACTIVE=1 brew install openjdk@21 ;;
    *) "$1" create --yes --quiet --prefix "$PWD/.jdk" --override-channels --channel conda-forge openjdk=21 ;;
    esac
}

provide_java() {
    find_java && return
    if is_root; then managers="apt-get dnf"; else managers=brew; fi
    for manager in $managers micromamba mamba conda; do
        have "$manager" || continue
        say "Spark needs Java 17 or later. Installing it with $manager."
        install_java "$manager" </dev/null >&2 && find_java && return
    done
    say "$found"
    return 1
}

provide_java
export JAVA_HOME="$found" PATH="$PWD/.venv/bin:$PATH"
exec "$@"
