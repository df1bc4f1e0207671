// From stored elements to what a field delivers.
#pragma once

#include "sources/hdf5/dataset.h"
#include "sources/hdf5/element.h"

namespace safeio::hdf5 {

/// Reads a box of numbers in C order.
void read_numbers(const Dataset& dataset, const Element& element, const Box& box, uint8_t* into,
                  Workbench& bench);

/// Reads the one sequence in `box`. Without `memory`, it only has the bytes fetched.
Bytes read_sequence(const Dataset& dataset, const Element& element, const Box& box, Scratch* memory,
                    Workbench& bench);

/// The shape of the strings in elements of the shape `sides`. Single characters along the last axis
/// make one string, as in netCDF. Throws if they cannot be read.
Dims text_shape(const Dataset& dataset, const Element& element, Dims sides);

/// Reads the strings of a box, in the order of `steps`, given that they make up `shape`. Unless
/// that has no axes, each ends in a zero. Without `memory`, it only has the bytes fetched.
Bytes read_strings(const Dataset& dataset, const Element& element, const Box& box,
                   const Dims& steps, const Dims& shape, Scratch* memory, Workbench& bench);

}  // namespace safeio::hdf5
