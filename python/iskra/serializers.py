"""PySpark's serializers, for programs that name one. Iskra encodes records in its own way."""

import marshal
import pickle
from typing import Any

import cloudpickle

from iskra._missing import JVM_WAY, missing_attributes

__getattr__ = missing_attributes("pyspark.serializers", JVM_WAY)


class CPickleSerializer:
    """Turns objects into bytes with `pickle`."""

    def dumps(self, obj: Any) -> bytes:
        """Returns the object's pickle."""
        return pickle.dumps(obj)

    def loads(self, obj: bytes) -> Any:
        """Reverses `dumps`."""
        return pickle.loads(obj)


PickleSerializer = CPickleSerializer


class CloudPickleSerializer(CPickleSerializer):
    """Turns objects into bytes with `cloudpickle`, which takes functions too."""

    def dumps(self, obj: Any) -> bytes:
        """Returns the object's pickle."""
        return bytes(cloudpickle.dumps(obj))


class MarshalSerializer:
    """Turns built-in values into bytes with `marshal`."""

    def dumps(self, obj: Any) -> bytes:
        """Returns the value's bytes."""
        return marshal.dumps(obj)

    def loads(self, obj: bytes) -> Any:
        """Reverses `dumps`."""
        return marshal.loads(obj)
