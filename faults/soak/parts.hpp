#pragma once

#include "faults/soak/soak.hpp"
#include "protocol/backends/backend_address.hpp"

namespace holdfast::soak {

// Each part is in a file of its own name.
void many_kernels(BackendKind backend, const Plan& plan, Findings& findings);
void few_descriptors(const Plan& plan, Findings& findings);
void many_cells(const Plan& plan, Findings& findings);
void long_cell_numbers(const Plan& plan, Findings& findings);
void bad_neighbours(BackendKind backend, const Plan& plan, Findings& findings);
void random_faults(BackendKind backend, const Plan& plan, Findings& findings);

} // namespace holdfast::soak
