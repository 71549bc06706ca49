// Suggestions in the words of each interface. This is the only part of the engine that knows what
// the command, C++, Python, JavaScript and the page call things.
#pragma once

#include "report/interface.h"
#include "trueshape/report.h"

namespace trueshape::report {

// Makes a finding ready to be shown: `help` is written from the suggestions, an option that is the
// cause gets the interface's name, and `at` and `cause` each have a place. A finding that has been
// worded for one interface can be worded again for another.
Finding worded(Finding finding, Interface interface);
void word_all(std::vector<Finding>& findings, Interface interface);

// An action that edits a layer, in words that suit every interface: "give `head` 5 units".
std::string describe_layer_edit(const Action& edit);

}  // namespace trueshape::report
