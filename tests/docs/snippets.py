"""snippets.py FILE: writes the manual's fragments of C++ as one program, which runs them all.

The program's first argument, if it is `parquet`, says that the connector is there.
"""

import re
import sys
from pathlib import Path

from manual import blocks

DECLARATION = re.compile(r"^(?:template <>\n)?struct .*?^};\n(?:ISKRA_RECORD.*?\n)?", re.S | re.M)
PROGRAM = """#include <iskra/iskra.h>

#include <set>

{declarations}
void compute(const auto& value) {{
  if constexpr (requires {{ value.get_num_partitions(); }}) value.count();
}}

int main(int argc, char** argv) {{
  return iskra::run(argc, argv, [](iskra::Context& ctx) {{
    const bool has_parquet = ctx.args().at(0) == "parquet";
    const auto lines = ctx.parallelize(std::vector<std::string>{{"1,tea,2.5", "2,spam,1"}});
    if (has_parquet) ctx.csv_file<Sale>("sales").save_as_parquet_file("year/sales/year=2026");
{steps}
  }});
}}
"""


def program():
    declarations, steps = [], []
    for block in blocks("cpp"):
        if "int main" in block:
            continue
        declarations += DECLARATION.findall(block)
        body = DECLARATION.sub("", block).replace("s3://lake/sales/", "year/sales/")
        names = re.findall(r"^(?:auto|iskra::Rdd<.*>) (\w+) =", body, re.MULTILINE)
        body += "".join(f"compute({name});\n" for name in names)
        guard = "if (has_parquet) " if "parquet" in body else ""
        steps.append(f"{guard}{{\n{body.replace('s3://', '')}}}\n")
    return PROGRAM.format(declarations="\n".join(declarations), steps="".join(steps))


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(program())
