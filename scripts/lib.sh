# shellcheck shell=bash
# Sourced by the other scripts: the repository's root, the Debian packages, and the build.

ROOT=$(cd -- "$(dirname -- "${BASH_SOURCE[0]}")/.." && pwd)
CACHE=${XDG_CACHE_HOME:-${HOME:-/tmp}/.cache}/rocelab
BUILD=$ROOT/build
export ROOT CACHE BUILD

packages_for() {
    case $1 in
    build)
        echo g++ make cmake ninja-build ccache lld pkg-config verilator libboost-dev \
            libboost-program-options-dev libboost-filesystem-dev libfmt-dev nlohmann-json3-dev \
            libtomlplusplus-dev libisal-dev libpcap-dev libtinyxml2-dev zlib1g-dev libzstd-dev \
            libyaml-cpp-dev libmetis-dev libkainjow-mustache-dev libjs-chart.js
        ;;
    package) echo dpkg-dev file ;;
    campaign) echo python3 ;;
    xrt) echo libxrt-dev uuid-dev ;;
    dpdk) echo libdpdk-dev ;;
    benchmark) echo dpdk-dev time ;;
    fuzz) echo clang-19 libclang-rt-19-dev wireshark-common zstd ;;
    mpi) echo libopenmpi-dev openmpi-bin ;;
    test)
        echo libgtest-dev libgmock-dev librapidcheck-dev libbenchmark-dev tshark gtkwave \
            qemu-system-x86 iproute2 ethtool procps python3 tcl git zstd libsimgrid-dev frr lldpd \
            iputils-ping graphviz chromium dpkg-dev file groff-base
        ;;
    lint)
        echo clang-format-19 clang-tidy-19 clang-19 libclang-19-dev llvm-19-dev \
            shellcheck flake8 mypy git
        ;;
    esac
}

is_installed() { [[ $(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null) == installed ]]; }

as_root() {
    if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# install_packages GROUP...
install_packages() {
    local group package missing=()
    for group; do
        for package in $(packages_for "$group"); do
            is_installed "$package" || missing+=("$package")
        done
    done
    ((${#missing[@]} > 0)) || return 0

    if ! grep -qsx 'ID=debian' /etc/os-release; then
        echo "This is not Debian, so nothing is installed. You need the equivalents of:" >&2
        echo "  ${missing[*]}" >&2
        return 0
    fi
    echo "Installing ${missing[*]}" >&2
    if ! as_root apt-get -qq update >&2 ||
        ! as_root env DEBIAN_FRONTEND=noninteractive \
            apt-get -qq install -y --no-install-recommends "${missing[@]}" >&2; then
        echo "The packages could not be installed. As root, run:" >&2
        echo "  apt-get update && apt-get install ${missing[*]}" >&2
        return 1
    fi
    # Debian starts these, and the tests want them only in namespaces of their own.
    for package in "${missing[@]}"; do
        if [[ $package =~ ^(frr|lldpd)$ && -d /run/systemd/system ]]; then
            as_root systemctl --quiet disable --now "$package" || true
        fi
    done
}

# configure [CMAKE_OPTION]...
configure() {
    local generator=()
    if [[ ! -f $BUILD/CMakeCache.txt ]] && command -v ninja >/dev/null; then
        generator=(-G Ninja)
    fi
    cmake -S "$ROOT" -B "$BUILD" "${generator[@]}" --log-level=WARNING "$@" >&2
}

build_target() { cmake --build "$BUILD" --parallel "$(nproc)" --target "$1" >&2; }

# build [CMAKE_OPTION]...
build() {
    configure "$@"
    build_target all
}

# run_tests [CTEST_OPTION]...
run_tests() {
    # The cores and labs of tests/Tests.cmake are what limit the tests that run at once.
    ctest --test-dir "$BUILD" --output-on-failure --no-tests=error --timeout 900 \
        --parallel $(($(nproc) + 8)) "$@"
}

hash_of() { sha256sum | cut -d ' ' -f 1; }

# Sets YOSYS, unless the user has. Debian's cannot read type parameters, so it comes from conda-forge.
find_yosys() {
    [[ -z ${YOSYS:-} ]] || return 0
    YOSYS=$CACHE/yosys/bin/yosys
    [[ ! -x $YOSYS ]] || return 0
    if ! command -v micromamba >/dev/null; then
        echo "This needs Yosys 0.69; install micromamba, or set YOSYS to its path." >&2
        exit 3
    fi
    micromamba create --quiet --yes --prefix "$CACHE/yosys" --channel conda-forge yosys=0.69 >&2
}
