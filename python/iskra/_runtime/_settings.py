"""Decides what becomes of Spark's settings that the engine does not have.

A setting that would change a program's results or its safety either applies or is refused. Any
other gets a warning. No message shows a setting's value, since that may be a secret.
"""

import os
import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

from iskra._runtime import _driver
from iskra._runtime._native import ConfigError
from iskra.conf import SparkConf

_HADOOP = "spark.hadoop."
_RECORD_DELIMITER = _HADOOP + "textinputformat.record.delimiter"
# Hadoop knows each of these two settings by a second, older name.
_COMPRESS = ("mapreduce.output.fileoutputformat.compress", "mapred.output.compress")
_CODEC = ("mapreduce.output.fileoutputformat.compress.codec", "mapred.output.compression.codec")
_VALIDATES_OUTPUT = _HADOOP + "validateOutputSpecs"
# The settings that DataFrames apply, with Spark's defaults. An empty one is worked out when needed.
SQL_DEFAULTS = {
    "spark.sql.columnNameOfCorruptRecord": "_corrupt_record",
    "spark.sql.execution.arrow.maxRecordsPerBatch": "10000",
    "spark.sql.execution.arrow.pyspark.enabled": "false",
    "spark.sql.jsonGenerator.ignoreNullFields": "true",
    "spark.sql.parquet.compression.codec": "snappy",
    "spark.sql.parquet.mergeSchema": "false",
    "spark.sql.session.timeZone": "",
    "spark.sql.shuffle.partitions": "",
    "spark.sql.sources.default": "parquet",
    "spark.sql.sources.partitionColumnTypeInference.enabled": "true",
    "spark.sql.sources.partitionOverwriteMode": "STATIC",
    "spark.sql.warehouse.dir": "",
}
# The settings that this package applies by itself.
_APPLIED = {
    "spark.app.id",
    "spark.archives",
    "spark.files",
    "spark.home",
    "spark.pyspark.driver.python",
    "spark.pyspark.python",
    "spark.python.worker.reuse",
    "spark.submit.applied",
    "spark.submit.deployMode",
    "spark.submit.pyFiles",
    _RECORD_DELIMITER,
    _VALIDATES_OUTPUT,
    *SQL_DEFAULTS,
    *(_HADOOP + name for name in (*_COMPRESS, *_CODEC)),
}

# Takes a setting's value and all settings, and says whether Iskra does what the value asks for.
IsMet = Callable[[str, SparkConf], bool]


def _is(*values: str) -> IsMet:
    """Returns a test that accepts only these values, in either case."""
    return lambda value, _: value.strip().lower() in values


def _in_variable(*names: str) -> IsMet:
    """Returns a test that accepts an empty value, or that of one of the environment variables."""

    def is_met(value: str, _: SparkConf) -> bool:
        known = {_bare_address(os.environ.get(name, "")) for name in names}
        return _bare_address(value) in known | {""}

    return is_met


def _bare_address(text: str) -> str:
    return re.sub("^https?://", "", text.strip()).rstrip("/")


def _is_endpoint(value: str, conf: SparkConf) -> bool:
    """Returns whether the value names the S3 server that Iskra would use anyway."""
    names = ("AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3")
    if any(map(os.environ.get, names)):
        return _in_variable(*names)(value, conf)
    return bool(re.fullmatch(r"|s3([.-][a-z0-9-]+)?\.amazonaws\.com", _bare_address(value)))


def _are_usual_providers(value: str, _: SparkConf) -> bool:
    """Returns whether AWS's default chain of credentials tries all of the listed providers.

    The simple and the temporary provider take their keys from settings, which another rule checks.
    """
    usual = "SimpleAWS|TemporaryAWS|Default|EnvironmentVariable|Instance|Container|WebIdentity"
    return all(re.search(rf"\.(IAM|EC2)?({usual})\w*$", name) for name in _items(value))


def _is_umask(value: str, _: SparkConf) -> bool:
    """Returns whether the process's own umask is at least as strict as the value."""
    with open("/proc/self/status") as status:
        (own,) = re.findall(r"^Umask:\s*(\d+)", status.read(), re.MULTILINE)
    return bool(re.fullmatch("[0-7]+", value.strip())) and int(value, 8) & ~int(own, 8) == 0


def _without_ui(is_met: IsMet) -> IsMet:
    """Returns a test that also accepts any value while the web UI is off."""
    return lambda value, conf: is_met(value, conf) or not _is_true(conf, "spark.ui.enabled", True)


def _items(value: str) -> list[str]:
    return [item.strip() for item in value.split(",") if item.strip()]


def _is_true(conf: SparkConf, name: str, default: bool = False) -> bool:
    return conf.get(name, str(default)).strip().lower() == "true"


_OFF, _EMPTY = _is("false"), _is("")


class _Rule(NamedTuple):
    """Refuses the settings that match `names`, with the remedy, unless their value is met."""

    names: str  # A regular expression for what follows "spark.".
    is_met: IsMet
    remedy: str


_S3 = r"hadoop\.fs\.s3[an]?\.(bucket\.[^ ]+\.)?"
_RULES = [
    # Settings for safety.
    _Rule(
        r"io\.encryption\.enabled",
        _OFF,
        "Iskra does not encrypt its temporary files; put iskra.local.dir on an encrypted disk",
    ),
    _Rule(
        r"network\.crypto\.enabled|network\.sasl\.serverAlwaysEncrypt"
        r"|authenticate(\.enableSaslEncryption)?|ssl\.rpc\.enabled",
        _is("true", "false"),
        "it is true or false, and Iskra's connections are always authenticated and encrypted",
    ),
    _Rule(
        r"ssl\.(ui\.)?enabled|(ui\.)?acls\.enable|ui\.filters",
        _without_ui(_is("false", "")),
        "the UI has no TLS and no logins; leave it on loopback, or set iskra.ui.enabled=false",
    ),
    _Rule(
        r"redaction\.regex",
        lambda _, conf: not _is_true(conf, "spark.ui.showAppSettings"),
        "Iskra has its own rule for secrets; without iskra.ui.showAppSettings it hides all values",
    ),
    _Rule(
        r"(kerberos|yarn)\.(keytab|principal)|hadoop\.hadoop\.security\.authentication",
        _is("", "simple"),
        "Iskra has no Kerberos; give it a delegation token in ISKRA_WEBHDFS_TOKEN",
    ),
    _Rule(
        r"hadoop\.(hadoop\.rpc\.protection|dfs\.data\.transfer\.protection"
        r"|dfs\.encrypt\.data\.transfer)",
        _is("", "authentication", "false"),
        "Iskra reaches HDFS through WebHDFS; use swebhdfs:// paths for TLS",
    ),
    _Rule(
        r"hadoop\.(fs\.permissions\.umask-mode|dfs\.umaskmode)",
        _is_umask,
        "files get the umask of the process; set that before the program starts",
    ),
    # Settings that change what is read.
    _Rule(
        r"files\.ignore(Corrupt|Missing)Files|hadoop\.io\.skip\.checksum\.errors",
        _OFF,
        "a damaged or missing file always fails the job; leave such files out of the input",
    ),
    _Rule(
        r"hadoop\.(mapreduce\.input\.fileinputformat|mapred)\.input\.dir\.recursive"
        r"|hadoop\.mapreduce\.input\.fileinputformat\.input\.dir\.nonrecursive\.ignore\.subdirs",
        _OFF,
        "a folder inside the input is an error; name the files by a pattern, such as logs/**/*",
    ),
    _Rule(
        r"hadoop\.(mapreduce\.input\.pathFilter|mapred\.input\.pathFilter)\.class",
        _EMPTY,
        "a filter needs Spark's JVM; name the files by a pattern",
    ),
    _Rule(
        r"hadoop\.(mapreduce\.input\.linerecordreader\.line|mapred\.linerecordreader)\.maxlength",
        _is(str(2**31 - 1)),
        "Iskra skips no line; drop the long ones with filter()",
    ),
    _Rule(
        r"hadoop\.io\.compression\.codecs",
        lambda value, _: all(n.startswith("org.apache.hadoop.io.compress.") for n in _items(value)),
        "a codec of your own needs Spark's JVM; docs/formats.md lists Iskra's",
    ),
    _Rule(
        r"yarn\.dist\.(archives|files|pyFiles)",
        _EMPTY,
        "send them with --archives, --files and --py-files",
    ),
    # Settings that change what is written.
    _Rule(
        r"hadoop\.mapreduce\.fileoutputcommitter\.marksuccessfuljobs",
        _is("true"),
        "Iskra always writes _SUCCESS, by which its readers know that a save is whole",
    ),
    # Settings that choose a store, or the identity under which it is reached.
    _Rule(
        r"hadoop\.fs\.(defaultFS|default\.name)",
        _is("file:///", "file://", "file:/", "local"),
        "a path without a scheme is always local; write whole URLs, such as hdfs://HOST/PATH",
    ),
    _Rule(_S3 + r"endpoint", _is_endpoint, "name the server in the variable AWS_ENDPOINT_URL"),
    _Rule(
        _S3 + r"(access\.key|secret\.key|session\.token|awsAccessKeyId|awsSecretAccessKey)",
        _in_variable("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"),
        "credentials come from the environment, such as AWS_ACCESS_KEY_ID; see docs/storage.md",
    ),
    _Rule(
        _S3 + r"aws\.credentials\.provider",
        _are_usual_providers,
        "credentials come from AWS's usual chain; see docs/storage.md",
    ),
    _Rule(
        _S3 + r"(assumed\.role\.(arn|policy)|proxy\.host|acl\.default"
        r"|(server-side-)?encryption[.-](algorithm|key))",
        _EMPTY,
        "Iskra cannot ask S3 for that; set it on the bucket, or in the AWS profile",
    ),
    _Rule(
        r"hadoop\.(fs\.gs|google\.cloud)\.auth\.service\.account\.json\.keyfile",
        _in_variable("GOOGLE_APPLICATION_CREDENTIALS"),
        "name the file in the variable GOOGLE_APPLICATION_CREDENTIALS",
    ),
    _Rule(
        r"hadoop\.fs\.azure\.(account\.key|sas)\..*",
        _in_variable("AZURE_STORAGE_KEY", "AZURE_STORAGE_SAS_TOKEN"),
        "credentials come from AZURE_STORAGE_KEY or AZURE_STORAGE_SAS_TOKEN",
    ),
    _Rule(
        r"hadoop\.fs\.(gs\.(encryption\..*|storage\.root\.url|proxy\.address"
        r"|auth\.(impersonation\..*|service\.account\.(private\.key|keyfile)))"
        r"|azure\.(account\.oauth2\.client\.secret|encryption\.).*)",
        _EMPTY,
        "Iskra cannot ask the store for that; docs/storage.md says what it takes",
    ),
    _Rule(
        r"kubernetes\.((driver|executor)\.(volumes\..*|secrets\..*|secretKeyRef\..*"
        r"|podTemplateFile)|driverEnv\..*|authenticate\.(driver|executor)\.serviceAccountName)",
        lambda _, conf: conf.get("spark.master") != "k8s",
        "the IskraJob describes the pods; see docs/iskrajob.md",
    ),
]
# These change the rows of a DataFrame, so they are refused only once the program makes one.
SQL_RULES = [
    _Rule(
        r"sql\.(caseSensitive|parquet\.binaryAsString|pyspark\.inferNestedDictAsStruct\.enabled"
        r"|(pyspark\.)?legacy\..*|parquet\.(datetime|int96)RebaseModeIn(Read|Write)"
        r"|parquet\.fieldId\.read\.enabled|timestampType|files\.ignore(Corrupt|Missing)Files)",
        _is("false", "corrected", "timestamp_ltz"),
        "Iskra's DataFrames have only Spark's default for it",
    ),
    _Rule(
        r"sql\.(parquet\.(int96AsTimestamp|inferTimestampNTZ\.enabled)|json\.enablePartialResults"
        r"|execution\.pyspark\.binaryAsBytes)",
        _is("true"),
        "Iskra's DataFrames have only Spark's default for it",
    ),
]


def _rule_for(name: str, rules: list[_Rule] = _RULES) -> _Rule | None:
    return next((rule for rule in rules if re.fullmatch(rf"spark\.({rule.names})", name)), None)


def refuse_unmet(conf: SparkConf, rules: list[_Rule] = _RULES) -> None:
    """Raises ConfigError, naming each setting that matters and that Iskra cannot meet."""
    unmet = [
        f"{name} cannot have this value: {rule.remedy}"
        for name, value in conf.getAll()
        if (rule := _rule_for(name, rules)) and not rule.is_met(value, conf)
    ]
    if unmet:
        raise ConfigError("\n".join(unmet))


def warn_of_unused(engine_settings: Iterable[str]) -> None:
    """Logs a warning for each of Spark's settings that neither applies nor has a rule.

    It takes the names that the engine was given, where "app." precedes each that the engine lacks.
    """
    applied = {*_APPLIED, *paths_in(SparkConf(), "spark.submit.applied")}  # By `iskra submit`.
    for name in (n.removeprefix("app.") for n in engine_settings if n.startswith("app.spark.")):
        if (
            name not in applied
            and not name.startswith("spark.executorEnv.")
            and not _rule_for(name)
        ):
            _driver.warn(f"{name} has no effect in Iskra")


def record_delimiter(conf: SparkConf) -> str:
    """Returns what ends a record of `textFile`, or an empty string for the usual line ends."""
    return conf.get(_RECORD_DELIMITER, "")


def output_codec(conf: SparkConf) -> str | None:
    """Returns the codec's class for a save that names none, or None for no compression."""
    if not any(_is_true(conf, _HADOOP + name) for name in _COMPRESS):
        return None
    return next(filter(None, (conf.get(_HADOOP + name) for name in _CODEC)), "DefaultCodec").strip()


def validates_output(conf: SparkConf) -> bool:
    """Returns whether the save of an RDD refuses a folder that holds files, by default."""
    return conf.get(_VALIDATES_OUTPUT, "").strip().lower() != "false"


def check_change(conf: SparkConf, name: str, value: str) -> None:
    """Treats a setting that a running program makes as one that it was started with."""
    refuse_unmet(SparkConf(False).setAll([*conf.getAll(), (name, value)]))
    warn_of_unused([f"app.{name}"])


def reuses_workers(conf: SparkConf) -> bool:
    """Returns whether a worker may run more than one task."""
    return _is_true(conf, "spark.python.worker.reuse", True)


def paths_in(conf: SparkConf, name: str) -> list[str]:
    """Returns the paths that a setting lists with commas between them."""
    return _items(conf.get(name, ""))
