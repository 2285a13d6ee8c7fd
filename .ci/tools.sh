# Installs the programs that some tests need, and without which they would skip.

tools="${XDG_CACHE_HOME:-$HOME/.cache}/hive-ci"

apt_install() {
  local sudo=""
  [ "$(id -u)" = 0 ] || sudo=sudo
  $sudo apt-get update -qq
  $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@"
}

# The system test runs a real `systemd --user`, which it can only do as root.
if [ "$(id -u)" = 0 ] && ! dpkg -s systemd dbus-user-session >/dev/null 2>&1; then
  apt_install systemd dbus-user-session
fi

command -v chromium >/dev/null || command -v google-chrome >/dev/null || apt_install chromium

# Debian's git cannot keep its refs in a reftable.
export REFTABLE_GIT="$tools/git-2.56/bin/git"
if [ ! -x "$REFTABLE_GIT" ]; then
  micromamba create --yes --quiet --prefix "$tools/git-2.56" --channel conda-forge git=2.56
fi

# 4.09 loses conditional writes, so the version is pinned.
export WEED="$tools/seaweedfs-4.18/bin/weed"
if [ ! -x "$WEED" ]; then
  micromamba create --yes --quiet --prefix "$tools/seaweedfs-4.18" --channel conda-forge seaweedfs=4.18
fi
