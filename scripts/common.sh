# Sourced by the set-up scripts, which run from the top of the checkout.

have() { command -v "$1" >/dev/null 2>&1; }

is_root() { [ "$(id -u)" = 0 ]; }

say() { printf '%s\n' "$*" >&2; }

# Install the first of the given packages that this release of the system has.
apt_install_first() {
    apt-get update -qq || true # one unreachable source should not stop the rest
    for package; do
        if apt-cache show "$package" 2>/dev/null | grep -q '^Version:'; then
            DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$package" && return
        fi
    done
    return 1
}

dnf_install_first() {
    for package; do
        dnf install -y -q "$package" && return
    done
    return 1
}
