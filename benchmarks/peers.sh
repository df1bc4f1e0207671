#!/usr/bin/env bash
# Makes an environment for each peer of the benchmarks that needs its own.
#
#   benchmarks/peers.sh [mxnet] [dali] [ffcv] [turboloader] [spdl] [albumentations]
#
# All are the default. They go under $SAFEIO_PEERS (default build/peers), and are made with $PYTHON
# (default python3; MXNet needs 3.11 or older). Run it in the main environment, where torch's
# DataLoader runs: the peers that need torch take it from there. A peer that does not install is
# named at the end and left out: the benchmark reports it as absent.
set -uo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
peers=${SAFEIO_PEERS:-$root/build/peers}
declare -A modules=([mxnet]=mxnet,cv2 [dali]=nvidia.dali [ffcv]=ffcv [turboloader]=turboloader
    [spdl]=spdl.pipeline [albumentations]=albumentations)
export ALBUMENTATIONS_OFFLINE=1 # It would otherwise report its use to its makers.

pip_install() { "$env/bin/python" -m pip install --quiet --disable-pip-version-check "$@"; }

# The main environment's packages come after the peer's own, which saves gigabytes for each.
borrow_torch() {
    local site='import sysconfig; print(sysconfig.get_path("purelib"))'
    "${PYTHON:-python3}" -c "$site" >"$("$env/bin/python" -c "$site")/main.pth"
    pip_install torch
}

# Its im2rec.py needs cv2.
install_mxnet() { pip_install mxnet==1.9.1 'numpy<1.24' opencv-python-headless; }

install_dali() { pip_install nvidia-dali-cuda120 numpy; }

install_turboloader() { borrow_torch && pip_install turboloader; }

install_spdl() { pip_install spdl_core opencv-python-headless; }

install_albumentations() { borrow_torch && pip_install albumentationsx opencv-python-headless; }

install_ffcv() {
    if ! pkg-config --exists libturbojpeg; then
        echo "FFCV needs: apt-get install pkg-config libturbojpeg0-dev libopencv-imgproc-dev" >&2
        return 1
    fi
    # FFCV asks for all of OpenCV, and uses only the two modules that safeio needs too.
    if ! pkg-config --exists opencv4; then
        mkdir -p "$env/include/opencv2"
        echo '#include <opencv2/imgproc.hpp>' >"$env/include/opencv2/opencv.hpp"
        printf '%s\n' 'Name: opencv4' 'Description: core and imgproc' 'Version: 4' \
            "Cflags: -I$env/include -I/usr/include/opencv4" \
            'Libs: -lopencv_imgproc -lopencv_core' >"$env/opencv4.pc"
    fi
    # Its declared dependencies include a desktop build of OpenCV and GPU-only packages.
    borrow_torch &&
        pip_install numba opencv-python-headless pillow psutil tqdm terminaltables assertpy fastargs &&
        PKG_CONFIG_PATH=$env:${PKG_CONFIG_PATH:-} pip_install --no-deps ffcv==1.0.2
}

works() { "$env/bin/python" -c "import ${modules[$peer]}"; }

[ $# -gt 0 ] || set -- mxnet dali ffcv turboloader spdl albumentations
absent=()
for peer in "$@"; do
    if [ -z "${modules[$peer]:-}" ]; then
        echo "unknown peer '$peer': choose from ${!modules[*]}" >&2
        exit 2
    fi
    env=$peers/$peer
    works 2>/dev/null && continue
    echo "Installing $peer in $env"
    { [ -x "$env/bin/python" ] || "${PYTHON:-python3}" -m venv "$env"; } &&
        "install_$peer" && works || absent+=("$peer")
done
[ ${#absent[@]} = 0 ] || echo "Could not install: ${absent[*]}" >&2
