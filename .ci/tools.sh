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

# A real embeddings endpoint, and a model for it.
export LLAMA_SERVER="$tools/llama.cpp-9222/bin/llama-server" EMBEDDING_GGUF="$tools/all-MiniLM-L6-v2.gguf"
if [ ! -x "$LLAMA_SERVER" ]; then
  micromamba create --yes --quiet --prefix "$tools/llama.cpp-9222" --channel conda-forge "llama.cpp=9222=cpu*"
fi
[ -f "$EMBEDDING_GGUF" ] || node "$(dirname "${BASH_SOURCE[0]}")/embedding-gguf.mjs" "$EMBEDDING_GGUF"

command -v ip >/dev/null || apt_install iproute2

# Hosts change fast, so their versions are pinned. These copies serve only `.ci/hosts`.
hosts=(
  @anthropic-ai/claude-code@2.1.358
  @openai/codex@0.177.3
  @google/gemini-cli@0.72.0
  opencode-ai@1.19.5
  @github/copilot@1.0.102
)
export REAL_HOSTS="$tools/hosts"
if [ "$(cat "$REAL_HOSTS/installed" 2>/dev/null)" != "${hosts[*]}" ]; then
  npm install --prefix "$REAL_HOSTS" --ignore-scripts --no-audit --no-fund --save-exact "${hosts[@]}"
  echo "${hosts[*]}" >"$REAL_HOSTS/installed"
fi
