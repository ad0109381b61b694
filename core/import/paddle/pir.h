// Reads the JSON graph of Paddle 3, and restates it with Fluid's operators and variables.
#pragma once

#include "core/base/blob.h"
#include "core/import/paddle/program.h"

namespace oarlock::paddle {

Program read_pir(const Blob& blob);

// How an operator of Paddle 3 is spelt in Fluid. The lists are words with spaces between them.
struct PirOperator {
  std::string_view name;
  std::string_view type;
  std::string_view inputs = "X Y";   // A slot for each operand. One that Fluid has as an attribute takes its name.
  std::string_view renamed = {};     // Attributes as old=new, or as old= if they change nothing.
  std::string_view outputs = "Out";  // Later results matter only to training.
};

PirOperator find_pir_operator(std::string_view name);

}  // namespace oarlock::paddle
