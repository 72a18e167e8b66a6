// The memory from which a worker's Python takes its small objects.
#pragma once

namespace iskra::detail::python {

// Has Python take its arenas from huge pages, once it has taken a few. A table of many objects
// otherwise spends much of its time on page faults and on misses of the TLB. It needs the GIL.
void use_huge_arenas();

}  // namespace iskra::detail::python
