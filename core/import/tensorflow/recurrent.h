// TensorFlow spells a recurrent layer as a loop. This finds the LSTM, GRU or plain cell in one, so that it runs as
// op::Recurrent, with the input of all steps projected in one product.
#pragma once

#include "core/graph/region.h"

namespace oarlock::tensorflow {

// One step of a loop, converted into a body of its own.
struct LoopStep {
  Region& body;
  Terms initial;    // In the region around the body.
  Terms variables;  // Inputs of the body.
  Term condition;   // Of those same values.
  Terms next;
};

// A list's items along a new first axis. A list that was just split from a tensor gives that tensor.
Term stack_items(Term list);

// The last value of each variable, in `region`; none if the loop is anything but such a layer.
Terms as_recurrent_layer(Region& region, const LoopStep& step);

}  // namespace oarlock::tensorflow
