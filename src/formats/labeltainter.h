// labeltainter's settings: TAINT_WITH_{NOSCHEDULE,NOEXECUTE,PREFERNOSCHEDULE}_{KEY,KEYVALUE},
// CUSTOM_TAINTS and DRY_RUN.
#pragma once

#include <string>
#include <vector>

#include "base/system.h"
#include "formats/rules.h"

namespace nodemark {

struct LabeltainterItem {
  std::string variable;
  std::string text;   // As written.
  std::string needs;  // "label pool" or "label pool=gpu"; empty if every node matches.
  // Its source is Agent/NAME, where NAME is a valid object name that depends only on what the item
  // means. It keeps its marks, never overwrites, and outranks the items after it.
  Rule rule;
};

struct Labeltainter {
  std::vector<LabeltainterItem> items;  // Without repeats. None if there are problems.
  bool dry_run = false;                 // Also set in each rule.
  std::vector<Problem> problems;        // Every mistake. The field is the variable.
  std::vector<Problem> ignored;         // Variables that look like settings and are not read.
};

Labeltainter read_labeltainter(const Environment& environment);

// Whether the object is a ConfigMap with any of the taint variables.
bool is_labeltainter_config(JsonView object);
// The fields of its problems are "data.VARIABLE".
Labeltainter read_labeltainter_config(JsonView config_map);

}  // namespace nodemark
