#pragma once

// A row of Z depends on the other instruments only through the market or the joint tail. Given that
// outline, any rows can be made by themselves, and Z need not be held whole.

#include "symnmf/series/measure.hpp"

namespace symnmf {

/// What standardise() gives, but with no Z. It reads the series at most once. Collective.
Standardised outline_of(const Comm& comm, const Series& series, Range time,
                        const MeasureOptions& options);
/// The rows of some instruments, as they are in the Z that has this outline. Collective.
Standardised standardise_within(const Comm& comm, const Series& some, Range time,
                                const MeasureOptions& options, const Standardised& outline);
/// Some of this rank's rows, as those of a single rank. Its Z is borrowed from `whole`.
Standardised piece_of(const Standardised& whole, Range local);

}  // namespace symnmf
