// What the WebAssembly engine asks of JavaScript. Emscripten links it in.
/* global addToLibrary, Module, _announce_end, _run_call */

addToLibrary({
  // Tells the thread that made the engine that a piece of work on another has ended.
  announce_end__proxy: "async",
  announce_end__sig: "vi",
  announce_end: (status) => Module["onEnd"](status),

  // A command that gives up exits from its watchdog's thread, while its own is still at work.
  proc_exit__deps: ["announce_end"],
  proc_exit__proxy: "none",
  proc_exit: (status) => {
    _announce_end(status);
    throw "unwind";
  },

  // Returns 1 if the call ends in a trap, as it does when the stack runs out, and else 0.
  run_guarded__sig: "ip",
  run_guarded: (call) => {
    try {
      _run_call(call);
      return 0;
    } catch (error) {
      console.error(error);
      return 1;
    }
  },

  // These serve only the thread that made the engine.
  value_kind: (value) => Module["values"].kind(value),
  value_number: (value) => Module["values"].number(value),
  value_size: (value) => Module["values"].size(value),
  value_copy: (value, to) => Module["values"].copy(value, to),
  value_item: (list, index) => Module["values"].item(list, index),
  value_member: (object, name) => Module["values"].member(object, name),
  value_make_scalar: (kind, number) => Module["values"].makeScalar(kind, number),
  value_make_text: (text, size) => Module["values"].makeText(text, size),
  value_make_typed_array: (dtype, data, size) => Module["values"].makeTypedArray(dtype, data, size),
  value_make_list: (items, count) => Module["values"].makeList(items, count),
  value_make_object: (members, count) => Module["values"].makeObject(members, count),

  usable_threads__proxy: "sync",
  usable_threads__sig: "i",
  usable_threads: () => Module["threads"],
});
