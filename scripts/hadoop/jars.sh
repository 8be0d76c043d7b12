#!/bin/sh
# Usage: jars.sh FOLDER
# Fetch the jars of Hadoop's daemons. A missing Maven is installed where that needs no prompt.
set -eu
cd "$(dirname "$0")/../.."
. scripts/common.sh

if ! have mvn && is_root; then
    if have apt-get; then apt_install_first maven; elif have dnf; then dnf_install_first maven; fi </dev/null >&2
fi
if ! have mvn; then
    say "The test cluster needs Maven, to fetch Hadoop. Install the package maven."
    exit 1
fi
say "Fetching Hadoop's jars into $1."
rm -f "$1"/*.jar
mvn --batch-mode --quiet --file scripts/hadoop/pom.xml dependency:copy-dependencies \
    -DincludeScope=runtime -DoutputDirectory="$PWD/$1"
