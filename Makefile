# Each target installs the packages that it needs. `make help` lists the targets.

BUILD ?= build
JOBS ?= $(shell nproc)
PREFIX ?= /usr/local
export BUILD JOBS

COMPILE = cmake --build "$(BUILD)" --parallel $(JOBS)
BENCH_OPTIONS = $(if $(SCALE),--scale $(SCALE)) $(if $(SEED),--seed $(SEED)) $(if $(QUICK),--quick) \
                $(if $(TABLES),--tables "$(TABLES)") $(if $(WORKLOADS),--workloads "$(WORKLOADS)")

MAKEFLAGS += --no-print-directory
.NOTPARALLEL:
.PHONY: all demo test test-cluster test-large test-spark test-all lint format images push bench \
        bench-cluster bench-remedies install help with-tests sdk-image release test-packages
.PHONY: connector test-stores chaos fuzz test-asan test-tsan test-simulation bench-scheduler
.PHONY: arm64 test-arm64 test-compilers

all: ## Build everything, optimised, in build/ (BUILD= names another folder)
	@scripts/configure
	@$(COMPILE)

connector: ## Build everything with iskra-connector, for Parquet and object stores
	@scripts/configure --connector
	@$(COMPILE)

demo: ## Count the words of a dictionary on three executor processes
	@scripts/configure
	@$(COMPILE) --target iskra_cli wordcount
	@scripts/demo

arm64: ## Cross-build the library and the commands for arm64, in build/arm64/
	@scripts/configure-arm64
	@cmake --build "$(BUILD)/arm64" --parallel $(JOBS)

with-tests:
	@scripts/configure --tests
	@$(COMPILE)

test: with-tests ## Run the test suites (TESTS= is a regular expression for their names)
	@ctest --test-dir "$(BUILD)" --parallel $(JOBS) --output-on-failure --no-tests=error \
	  --timeout 300 $(if $(TESTS),--tests-regex '$(TESTS)')

test-cluster: with-tests ## Run the Kubernetes tests on a cluster of their own
	@tests/cluster/run

test-stores: with-tests ## Interrupt reads and commits on Azure and Google's store at each request
	@python3 -B tests/storage/stores_test.py AzureSteps GcsSteps AzureUpdates GcsUpdates \
	  S3Retries S3Resumes S3RetrySteps DiskResumeSteps S3ResumeSteps \
	  AzureRetries GcsRetries HdfsRetries
	@python3 -B tests/resume/resume_test.py S3

test-large: with-tests ## Shuffle blocks of more than 4 GiB
	@"$(BUILD)/tests/large/large_test"

test-spark: with-tests ## Compare answers with Spark's, on SEEDS= (100) new Python programs too, and exchange files
	@scripts/bench --scale 0.01 --tables answers $(BENCH_OPTIONS)
	@"$$(scripts/conda-tool spark)/bin/python" -B tests/storage/spark_rows.py
	@"$$(scripts/conda-tool spark)/bin/python" -B tests/storage/spark_times.py
	@PYTHONPATH=tests/storage "$$(scripts/conda-tool spark)/bin/python" -B tests/storage/table/spark_tables.py
	@SEED=$(SEED) SEEDS=$(SEEDS) "$$(scripts/conda-tool spark)/bin/python" -B tests/python/on_pyspark.py
	@"$$(scripts/conda-tool spark)/bin/python" -B tests/python/frames_on_pyspark.py
	@ISKRA_PYTHON="$$(scripts/conda-tool python)/bin/python" "$$(scripts/conda-tool spark)/bin/python" -B tests/python/spark_examples.py

test-simulation: with-tests ## Simulate 100,000 seeds, and then without each safeguard in turn
	@ISKRA_SIMULATION_SEEDS=100000 "$(BUILD)/tests/simulation/simulation_test"
	@tests/simulation/remove-safeguards "$(BUILD)"

test-compilers: with-tests ## Build and run users' jobs with each g++ and clang that is supported
	@tests/portability/compilers $(COMPILERS)

test-arm64: ## Cross-build the engine's tests for arm64, and run them under qemu
	@tests/portability/arm64

test-asan: ## Run the suites under AddressSanitizer and UndefinedBehaviorSanitizer
	@scripts/sanitize address,undefined

test-tsan: ## Run the suites under ThreadSanitizer
	@scripts/sanitize thread

chaos: ## Run a job under random faults and another whose driver is killed, RUNS= times each (200)
	@scripts/configure --tests
	@$(COMPILE) --target chaos_job saving_job iskra_connector
	@unshare --mount --map-root-user tests/chaos/run "$(BUILD)/tests/chaos/chaos_job" $(or $(RUNS),200) $(SEED)
	@PYTHONPATH=tests/storage python3 -B tests/chaos/kill_drivers.py $(or $(RUNS),200) $(SEED)

fuzz: ## Run each fuzzer for FUZZ_SECONDS= (600)
	@scripts/fuzz $(or $(FUZZ_SECONDS),600)

test-packages: release ## Try the release, the README and a git URL in clean Debian roots (SCENARIOS=)
	@tests/package/clean-roots $(SCENARIOS)

test-all: test test-stores test-cluster test-packages test-large test-spark test-simulation test-compilers test-arm64 test-asan test-tsan chaos fuzz ## All of the above

lint: ## Check format, static analysis, includes and links (FILES= names the files)
	@scripts/lint $(FILES)

format: ## Format the C++ and the Python (FILES= names the files)
	@scripts/lint --format $(FILES)

images: ## Build the operator's and the executors' container images
	@scripts/install-packages images
	@scripts/configure --connector-if-possible
	@$(COMPILE)
	@dockerfiles/build-images
	@[ ! -e "$(BUILD)/bin/iskra-connector" ] || dockerfiles/build-images full
	@dockerfiles/build-images python

sdk-image: all ## Build the container image in which users compile their jobs
	@dockerfiles/build-images sdk

push: ## Build the images and push them to REGISTRY=
	$(if $(REGISTRY),,$(error name the registry: make push REGISTRY=registry.example.com/team))
	@$(MAKE) images
	@dockerfiles/push-images "$(REGISTRY)"

bench: connector ## Time Iskra, Spark, DuckDB and Polars (QUICK=1, WORKLOADS=, SCALE=, SEED=, TABLES=)
	@$(COMPILE) --target bench_jobs
	@scripts/bench $(BENCH_OPTIONS)

bench-remedies: all ## Apply each remedy that the UI names to a job, and time it
	@$(COMPILE) --target bench_remedies_jobs
	@/usr/bin/python3 -B bench/remedies/run.py "$(BUILD)"

bench-cluster: all ## Measure the operator and the images on a cluster of their own
	@tests/cluster/run --bench

bench-scheduler: with-tests ## Time the scheduler among up to 10,000 simulated executors
	@"$(BUILD)/tests/simulation/scheduler_scale"

install: all ## Install the command, headers and CMake package under PREFIX= (/usr/local)
	@cmake --install "$(BUILD)" --prefix "$(PREFIX)"

release: ## Put the wheels, archive, deb, chart and images into dist/ (PARTS= names some)
	@scripts/release/build $(PARTS)

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "make %-16s %s\n", $$1, $$2 }' Makefile
