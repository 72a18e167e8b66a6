// All of Iskra's API. docs/api.md is its reference.
#pragma once

#include <iskra/accumulator.h>
#include <iskra/broadcast.h>
#include <iskra/codec.h>
#include <iskra/conf.h>
#include <iskra/context.h>
#include <iskra/custom_rdd.h>
#include <iskra/error.h>
#include <iskra/formats.h>
#include <iskra/function.h>
#include <iskra/future.h>
#include <iskra/generator.h>
#include <iskra/input_format.h>
#include <iskra/map.h>
#include <iskra/partitioner.h>
#include <iskra/rdd.h>
#include <iskra/record.h>
#include <iskra/records.h>
#include <iskra/run.h>
#include <iskra/task_context.h>
#include <iskra/text.h>
#include <iskra/version.h>
