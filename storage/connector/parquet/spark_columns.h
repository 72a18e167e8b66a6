// The types that Spark gives to the columns of a Parquet file. Any thread may call this.
#pragma once

#include <parquet/arrow/schema.h>

#include "storage/formats/columns.h"

namespace iskra::detail::connector {

// The result may be null at any depth. Its kind is kNothing if Spark has no type for the field.
Column spark_column(const parquet::arrow::SchemaField& field,
                    const parquet::SchemaDescriptor& stored);

}  // namespace iskra::detail::connector
