PYTHON ?= python3
BIN := .venv/bin
PYTEST := $(BIN)/pytest -q -rs
PIP := PIP_CONSTRAINT=constraints.txt PIP_BUILD_CONSTRAINT=constraints.txt $(BIN)/pip

.PHONY: demo test test-long lint campaign check-wheel check-oldest check-systemd pins programs

demo: .venv/runs
	@$(BIN)/printproxyctl demo --folder demo

# Tests start hundreds of processes, which must not each compile the source.
test: .venv/develops programs
	PYTHONDONTWRITEBYTECODE= $(PYTEST) -n 5 --dist worksteal -m 'not long and not campaign'

test-long: .venv/develops programs
	PYTHONDONTWRITEBYTECODE= $(PYTEST) -n 3 --dist worksteal -m long

campaign: .venv/develops programs
	@tests/install-programs.sh default-jre-headless libreoffice-calc-nogui
	$(BIN)/pip install -q 'pyspark>=4'
	$(PYTEST) -m campaign --timeout 3600

lint: .venv/develops
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

check-wheel: .venv/develops
	scripts/check-wheel.sh

check-oldest: programs
	scripts/check-oldest.sh

check-systemd: .venv/develops
	@tests/install-programs.sh debootstrap qemu-system-x86 openssh-client
	scripts/check-systemd.sh

# Takes the newest versions that have wheels. hatchling is what pip builds printproxy with.
pins: | $(BIN)/pip
	$(BIN)/pip install -q uv
	echo hatchling | $(BIN)/uv pip compile -q pyproject.toml - --extra dev --upgrade --universal \
		--python-version 3.11 --fork-strategy fewest --only-binary :all: \
		--no-annotate --custom-compile-command 'make pins' -o constraints.txt

programs:
	@tests/install-programs.sh

# Some systems ship venv without ensurepip; as root, the missing package is installed.
$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit("printproxy needs Python 3.11 or newer" if sys.version_info < (3, 11) else 0)'
	$(PYTHON) -m venv .venv || { [ "$$(id -u)" = 0 ] && apt-get update -qq && apt-get install -qq python3-venv && $(PYTHON) -m venv .venv; }

.venv/runs: pyproject.toml constraints.txt | $(BIN)/pip
	$(PIP) install -q -e '.[console]'
	@touch $@

.venv/develops: pyproject.toml constraints.txt | $(BIN)/pip
	$(PIP) install -q -e '.[dev]'
	@touch $@ .venv/runs
